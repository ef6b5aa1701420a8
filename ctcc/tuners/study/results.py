"""What a study measures, and the file in which an unfinished one waits."""

from pathlib import Path

import msgspec
from msgspec import Struct

from ctcc.locations import data_folder, write_state
from ctcc.searching.versioned import read_versioned

VERSION = 1


class Speedup(Struct):
    speedup: float
    interval: tuple[float, float]


class Timing(Struct):
    seconds: float  # the median
    rate: float | None  # in the row's unit
    speedup: float  # over -O2 with as many threads
    interval: tuple[float, float]


class StudyRow(Struct, kw_only=True):
    """One program at one thread count."""

    kernel: str
    variant: str
    precision: str
    threads: int | None  # None on a GPU
    size: int | None
    unit: str | None
    intensity: float | None  # operations for each byte that must be moved
    source: str  # of the predicted flags
    best: dict[str, str] | None  # the explored settings
    o2: Timing
    predicted: Timing
    explored: Timing | None
    control: float  # -O2 against itself
    scaling: Speedup | None  # of -O2, over the fewest threads
    first_touch: Speedup | None  # of -O2, over memory that one thread has filled


class Ceilings(Struct):
    precision: str
    threads: int
    gflops: float
    cache_gbps: float
    memory_gbps: float


class Measured(Struct):
    version: int = VERSION
    rows: list[StudyRow] = msgspec.field(default_factory=list)


class Unfinished:
    """`key` stands for everything that must be the same for a study to go on."""

    def __init__(self, key: str) -> None:
        self._path = Path(data_folder(), "studies", f"{key}.json")

    def load(self) -> Measured:
        return read_versioned(self._path, Measured, VERSION) or Measured()

    def save(self, measured: Measured) -> None:
        write_state(self._path, msgspec.json.encode(measured))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
