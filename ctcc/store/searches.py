"""Summaries of the latest searches, for `ctcc report`. They name files, so they are never shared."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctcc.locations import data_folder, write_state

VERSION = 1
KEPT = 100


def save_search(summary: Mapping[str, object]) -> None:
    folder = _folder()
    write_state(folder / f"{time.time_ns()}.json", json.dumps(summary).encode(), mode=0o600)
    for old in sorted(folder.glob("*.json"))[:-KEPT]:
        old.unlink(missing_ok=True)


def saved_searches() -> list[dict[str, Any]]:
    """Newest first, without any that are damaged or from a newer ctcc."""
    summaries = []
    for path in sorted(_folder().glob("*.json"), reverse=True):
        try:
            summary = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(summary, dict) and summary.get("version") == VERSION:
            summaries.append(summary)
    return summaries


def _folder() -> Path:
    return Path(data_folder(), "searches")
