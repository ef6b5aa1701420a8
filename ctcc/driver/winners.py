"""Confirmed winners: one small file each, written by a search and read by later compiles."""

import os

from ctcc import cache
from ctcc.locations import data_folder, write_state
from ctcc.toolchains.knobs import Settings, is_known

VERSION = 1
# The folder of the winners of single loop nests, beside those of the compiler families.
NESTS = "nests"
_MOST_BYTES = 2**16


class Winner:
    """A speed-up of 1 records that nothing beat the user's own flags, whose level was `over`."""

    __slots__ = ("interval", "over", "settings", "speedup")

    def __init__(
        self, settings: Settings, speedup: float, interval: tuple[float, float], over: str = "2"
    ) -> None:
        self.settings, self.speedup, self.interval, self.over = settings, speedup, interval, over


def family_folder(family: str) -> str:
    return f"{data_folder()}/winners/{family}"


def names_folder(family: str) -> str:
    """It has an empty file with the name of each source that has a winner. Earlier releases kept none."""
    return f"{family_folder(family)}/sources"


def note_source(family: str, source: str) -> None:
    """Before its winner is written. A list that left out earlier winners would hide them."""
    if family == NESTS or os.path.isdir(names_folder(family)) or not os.path.isdir(family_folder(family)):
        write_state(f"{names_folder(family)}/{os.path.basename(source)}", b"")


def winner_path(family: str, *identity: object) -> str:
    return f"{family_folder(family)}/{cache.digest(*identity)}.json"


def profile_folder(path: str) -> str:
    """Where the winner at `path` keeps the profile that it was built with."""
    return path.removesuffix(".json") + ".profile"


def read_winner(path: str) -> Winner | None:
    """None for a missing or damaged file too. A file can select known knobs, and nothing else."""
    import json

    try:
        with open(path, "rb") as file:
            data = json.loads(file.read(_MOST_BYTES))
        low, high = map(float, data["interval"])
        if data["version"] == VERSION and all(is_known(*setting) for setting in data["settings"].items()):
            return Winner(data["settings"], float(data["speedup"]), (low, high), str(data["over"]))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return None


def write_winner(path: str, winner: Winner) -> None:
    import json

    data = {
        "version": VERSION,
        "settings": winner.settings,
        "speedup": winner.speedup,
        "interval": winner.interval,
        "over": winner.over,
    }
    write_state(path, json.dumps(data, indent=1, sort_keys=True).encode())
