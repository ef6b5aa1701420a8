"""Seeded inputs: one set to tune on, and another, of other sizes, to time on."""

import math
import random
from enum import Enum
from pathlib import Path

from benchmarks.real_programs.workspace import digest_of

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


class Use(str, Enum):
    TUNING = "tuning"
    SCORING = "scoring"


def inputs_for(use: Use, work: Path) -> Path:
    folder = work / "numerical" / f"inputs-{digest_of(Path(__file__))}" / use.value
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        for name, text in _texts(use).items():
            (partial / name).write_text(text)
        partial.rename(folder)
    return folder


def _texts(use: Use) -> dict[str, str]:
    rng, is_tuning = random.Random(use.value), use is Use.TUNING
    return {
        "aligned.fa": _proteins(rng, *((44, 200) if is_tuning else (56, 180)), gaps=0),
        "unaligned.fa": _proteins(rng, *((7, 220) if is_tuning else (12, 230)), gaps=0.02),
        "antenna.nec": _yagi(rng, *((13, 19) if is_tuning else (22, 19))),
        "particles.txt": _particles(rng, 24_000 if is_tuning else 28_000),
        "solid.poly": _box_with_cavities(rng, 3 if is_tuning else 4),
        "polar.txt": _polar(*(("2412", 1e6, 1.5) if is_tuning else ("4415", 3e6, 0.5))),
        **_examples(rng, "sparse", 2900 if is_tuning else 3100, features=1000, present=40),
        **_examples(rng, "dense", 1200 if is_tuning else 1300, features=30, present=30),
    }


def _proteins(rng: random.Random, count: int, length: int, gaps: float) -> str:
    """A family in FASTA format. Each member descends from an earlier one, losing `gaps` of its residues."""
    family = [rng.choices(_AMINO_ACIDS, k=length)]
    while len(family) < count:
        kept = [residue for residue in rng.choice(family) if rng.random() >= gaps]
        family.append([rng.choice(_AMINO_ACIDS) if rng.random() < 0.12 else residue for residue in kept])
    return "".join(f">protein{number}\n{''.join(each)}\n" for number, each in enumerate(family))


def _yagi(rng: random.Random, elements: int, segments: int) -> str:
    """NEC cards: a Yagi antenna in free space, with its radiation pattern at two frequencies."""
    cards = ["CE Yagi"]
    for number in range(elements):
        place, half = 0.45 * number + rng.uniform(0, 0.05), 0.52 - 0.004 * number + rng.uniform(0, 0.005)
        cards.append(f"GW {number + 1} {segments} {place:.4f} {-half:.4f} 0 {place:.4f} {half:.4f} 0 0.003")
    cards += ["GE 0", f"EX 0 2 {segments // 2 + 1} 0 1 0", "FR 0 2 0 0 144 1", "RP 0 19 37 1000 0 0 10 10"]
    return "\n".join([*cards, "EN", ""])


def _particles(rng: random.Random, count: int) -> str:
    places = (" ".join(f"{rng.random():.6f}" for _ in range(3)) for _ in range(count))
    return "".join(f"{number} {place}\n" for number, place in enumerate(places))


def _box_with_cavities(rng: random.Random, cavities: int) -> str:
    """In TetGen's .poly format: a unit cube, with a row of box-shaped holes."""
    boxes = [((0.5, 0.5, 0.5), 0.5)]
    for number in range(cavities):
        centre = ((number + 0.5) / cavities, rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.7))
        boxes.append((centre, rng.uniform(0.2, 0.3) / cavities))
    corners = [
        [middle + math.copysign(half, (corner >> axis & 1) - 0.5) for axis, middle in enumerate(centre)]
        for centre, half in boxes
        for corner in range(8)
    ]
    sides = ((0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5))
    lines = [f"{len(corners)} 3 0 0"]
    lines += ["{} {:.6f} {:.6f} {:.6f}".format(number, *each) for number, each in enumerate(corners)]
    lines.append(f"{len(boxes) * len(sides)} 0")
    for first in range(0, len(corners), 8):
        lines += [f"1\n4 {' '.join(str(first + corner) for corner in side)}" for side in sides]
    lines.append(str(cavities))
    lines += ["{} {:.6f} {:.6f} {:.6f}".format(number, *box[0]) for number, box in enumerate(boxes[1:])]
    return "\n".join([*lines, "0", ""])


def _polar(aerofoil: str, reynolds_number: float, step: float) -> str:
    """XFOIL's commands for a viscous polar of a NACA section, without graphics."""
    commands = ["PLOP", "G", "", f"NACA {aerofoil}", "OPER", f"VISC {reynolds_number:.0f}", "ITER 100"]
    return "\n".join([*commands, f"ASEQ -3 9 {step}", "", "QUIT", ""])


def _examples(rng: random.Random, name: str, count: int, features: int, present: int) -> dict[str, str]:
    """In LIBSVM's format: `count` to train on and half as many to test, with one of 3 classes or a value."""
    weights = [[rng.gauss(0, 1) for _ in range(features)] for _ in range(3)]
    rows: dict[str, list[str]] = {"classes": [], "values": []}
    for _ in range(count + count // 2):
        example = {index: rng.uniform(-1, 1) for index in sorted(rng.sample(range(features), present))}
        scores = [
            sum(each[index] * value for index, value in example.items()) / math.sqrt(present)
            + rng.gauss(0, 0.1)
            for each in weights
        ]
        text = " ".join(f"{index + 1}:{value:.4f}" for index, value in example.items())
        rows["classes"].append(f"{scores.index(max(scores))} {text}\n")
        rows["values"].append(f"{max(scores):.4f} {text}\n")
    return {
        f"{name}-{target}.{part}": "".join(lines)
        for target, each in rows.items()
        for part, lines in (("train", each[:count]), ("test", each[count:]))
    }
