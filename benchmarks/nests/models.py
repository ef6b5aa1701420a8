"""Altered copies of the model of nests, so that checks reach schedules that it would seldom choose."""

import json
import random
from array import array
from pathlib import Path

from ctcc.learning.additive_trees import VALUE_SCALE
from ctcc.learning.nest_model import MODEL_FILE, model_paths


def install_eager_model(home: Path, seed: int | None = None) -> None:
    """It takes every nest that has a legal schedule. With a seed, it ranks schedules at random."""
    model = json.loads(Path(model_paths(frozen=True)[0]).read_text())
    model["gain"]["base"] += 2 * VALUE_SCALE
    model["risk"]["base"] -= 100 * VALUE_SCALE
    if seed is not None:
        draw, rank = random.Random(seed), model["rank"]
        skips, numbers = (array("h", bytes.fromhex(rank[name])) for name in ("skip", "number"))
        drawn = (
            number if skip else draw.randint(-150, 150) for skip, number in zip(skips, numbers, strict=True)
        )
        rank["number"] = array("h", drawn).tobytes().hex()
    home.mkdir(parents=True, exist_ok=True)
    (home / MODEL_FILE).write_text(json.dumps(model))
