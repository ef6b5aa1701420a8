"""What is noted about a loop as its syntax tree is read."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.indices import Polynomial


class Access:
    """A use of memory: `base[subscripts...]`, perhaps with a field selected from the element."""

    __slots__ = ("base", "element", "in_record", "reads", "storage", "subscripts", "writes")

    def __init__(self, base: bytes, subscripts: list[Polynomial], in_record: bool) -> None:
        self.base, self.subscripts, self.in_record = base, subscripts, in_record
        self.element = self.storage = ""
        self.reads, self.writes = True, False


class LoopFacts:
    """What one loop does. Counts and accesses are its own; `assigned` covers inner loops too."""

    def __init__(self, offset: int, parent: LoopFacts | None) -> None:
        self.offset = offset
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 1
        self.children: list[LoopFacts] = []
        self.counts: dict[str, int] = {}
        self.accesses: list[Access] = []
        self.callees: set[bytes] = set()
        self.assigned: set[bytes] = set()
        self.fresh: set[bytes] = set()  # given a value in each iteration before any use
        self.uses: dict[bytes, int] = {}
        self.steps: dict[bytes, Polynomial] = {}  # variables that move by the same amount each time
        self.updates: dict[bytes, tuple[bool, str, int]] = {}  # is it a reduction, element type, own uses
        self.counter = b""
        self.start: Polynomial | None = None
        self.bound: Polynomial | None = None
        self.comparison = ""
        self.wraps_one_loop = False
        self.can_take_pragma = True

    def count(self, name: str) -> None:
        self.counts[name] = self.counts.get(name, 0) + 1
