"""How memory accesses move from one iteration of a loop to the next."""

from __future__ import annotations

from ctcc.program.indices import add, constant
from ctcc.program.lexical import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.facts import Access, LoopFacts
    from ctcc.program.indices import Polynomial

# From the most regular to the least.
INVARIANT, UNIT, STRIDED, IRREGULAR, INDIRECT = range(5)
_MAX_COMPARED = 24


class Motion:
    """The variables that one loop changes."""

    def __init__(self, loop: LoopFacts, inner: list[LoopFacts]) -> None:
        self._assigned = loop.assigned
        self.steps = {name: step for name, step in loop.steps.items() if self.is_invariant(step)}
        # An inner loop's counter starts afresh each time, so it does not move with this loop.
        self._inner_counters = {name for other in inner for name in other.steps} - self.steps.keys()
        # Unless both of its limits move, as in a loop over one block of an array.
        self._sliding = {
            other.counter
            for other in inner
            if other.start and other.bound and not any(map(self._is_steady, (other.start, other.bound)))
        }
        self._chased = {name for name, (reduces, _, _) in loop.updates.items() if not reduces}

    def is_invariant(self, polynomial: Polynomial) -> bool:
        return all(self._assigned.isdisjoint(words(name)) for term in polynomial for name in term)

    def _is_steady(self, limit: Polynomial) -> bool:
        return all(self.steps.keys().isdisjoint(words(name)) for term in limit for name in term)

    def pattern(self, access: Access) -> int:
        *outer, last = [self._index_pattern(subscript) for subscript in access.subscripts]
        if access.base in self._chased:
            return INDIRECT
        if last == UNIT and access.in_record:
            last = STRIDED
        return max([last, *(max(pattern, STRIDED) for pattern in outer if pattern != INVARIANT)])

    def _index_pattern(self, index: Polynomial) -> int:
        worst, stride = INVARIANT, 0
        for term, coefficient in index.items():
            moving = [name for name in term if name in self.steps]
            if len(moving) > 1:
                worst = max(worst, IRREGULAR)
            elif moving:
                step = constant(self.steps[moving[0]]) if len(term) == 1 else None
                worst = max(worst, STRIDED if step is None else INVARIANT)
                stride += coefficient * (step or 0)
            for name in term:
                worst = max(worst, STRIDED if name in self._sliding else INVARIANT)
                is_regular = name in self.steps or name in self._inner_counters
                if not is_regular and not self._assigned.isdisjoint(words(name)):
                    is_loaded = b"[" in name or b"->" in name or name.startswith(b"*")
                    worst = max(worst, INDIRECT if is_loaded else IRREGULAR)
        return max(worst, min(abs(stride), STRIDED))

    def carried_dependences(self, accesses: list[Access]) -> int:
        """Stores that another iteration reads, a constant distance away: `a[i] = a[i - 1]`."""
        return sum(
            any(other.reads and self._is_carried(store, other) for other in group)
            for group in by_base(accesses)
            for store in group
            if store.writes
        )

    def _is_carried(self, store: Access, load: Access) -> bool:
        carried = False
        for index, distance in zip(store.subscripts, distances(store, load), strict=False):
            if distance == 0:
                continue
            if distance is None or not self._lands_on_iteration(index, distance):
                return False
            carried = True
        return carried

    def _lands_on_iteration(self, index: Polynomial, distance: int) -> bool:
        stride = sum(index.get((name,), 0) * (constant(step) or 0) for name, step in self.steps.items())
        return stride != 0 and distance % stride == 0


def distances(first: Access, second: Access) -> list[int | None]:
    """The difference in each subscript, where it is a constant."""
    return [constant(add(a, b, -1)) for a, b in zip(first.subscripts, second.subscripts, strict=False)]


def by_base(accesses: list[Access]) -> list[list[Access]]:
    """The accesses to each array, as many as are worth comparing in pairs."""
    groups: dict[bytes, list[Access]] = {}
    for access in accesses:
        groups.setdefault(access.base, []).append(access)
    return [group[:_MAX_COMPARED] for group in groups.values() if len(group) > 1]
