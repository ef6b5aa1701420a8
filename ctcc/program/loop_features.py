"""The loop features of the catalogue: how a loop's accesses move, and what follows from that."""

from __future__ import annotations

import math

from ctcc.program.indices import add, constant
from ctcc.program.lexical import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.indices import Polynomial
    from ctcc.program.loop_reader import LoopFacts, MemoryAccess

# From the most regular to the least.
INVARIANT, UNIT, STRIDED, IRREGULAR, INDIRECT = range(5)
_MAX_COMPARED = 24
_COUNTS = ("additions", "multiplications", "divisions", "bitwise_operations", "comparisons")
_CONTROL = ("branches", "cases", "exits", "calls", "math_calls")
_ELEMENT_BYTES = {"int8": 1, "int16": 2, "int32": 4, "float": 4}
_FLOATS = ("float", "double")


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

    def pattern(self, access: MemoryAccess) -> int:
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

    def carried_dependences(self, accesses: list[MemoryAccess]) -> int:
        """Stores that another iteration reads, a constant distance away: `a[i] = a[i - 1]`."""
        return sum(
            any(other.reads and self._is_carried(store, other) for other in group)
            for group in _by_base(accesses)
            for store in group
            if store.writes
        )

    def _is_carried(self, store: MemoryAccess, load: MemoryAccess) -> bool:
        carried = False
        for index, distance in zip(store.subscripts, _distances(store, load), strict=False):
            if distance == 0:
                continue
            if distance is None or not self._lands_on_iteration(index, distance):
                return False
            carried = True
        return carried

    def _lands_on_iteration(self, index: Polynomial, distance: int) -> bool:
        stride = sum(index.get((name,), 0) * (constant(step) or 0) for name, step in self.steps.items())
        return stride != 0 and distance % stride == 0


def _distances(first: MemoryAccess, second: MemoryAccess) -> list[int | None]:
    """The difference in each subscript, where it is a constant."""
    return [constant(add(a, b, -1)) for a, b in zip(first.subscripts, second.subscripts, strict=False)]


def _by_base(accesses: list[MemoryAccess]) -> list[list[MemoryAccess]]:
    """The accesses to each array, as many as are worth comparing in pairs."""
    groups: dict[bytes, list[MemoryAccess]] = {}
    for access in accesses:
        groups.setdefault(access.base, []).append(access)
    return [group[:_MAX_COMPARED] for group in groups.values() if len(group) > 1]


class LoopTree:
    """One loop with everything inside it. `inner` holds the nests directly inside."""

    def __init__(self, loop: LoopFacts, inner: list[LoopTree]) -> None:
        self.loop = loop
        self.descendants: list[LoopFacts] = [
            each for nest in inner for each in (nest.loop, *nest.descendants)
        ]
        self.accesses = [access for each in (loop, *self.descendants) for access in each.accesses]
        self.motion = Motion(loop, self.descendants)
        self.patterns = {access: self.motion.pattern(access) for access in self.accesses}
        self.counts = {
            name: sum(each.counts.get(name, 0) for each in (loop, *self.descendants))
            for name in _COUNTS + _CONTROL
        }
        self.height: int = 1 + max((nest.height for nest in inner), default=0)
        self.counted = (
            loop.counter in self.motion.steps
            and loop.bound is not None
            and self.motion.is_invariant(loop.bound)
        )
        self.affine: bool = (
            self.counted
            and all(nest.affine for nest in inner)
            and not self.counts["calls"] + self.counts["exits"]
            and max(self.patterns.values(), default=INVARIANT) < IRREGULAR
        )

    def trip_count(self) -> int | None:
        loop = self.loop
        if not self.counted or loop.start is None or loop.bound is None:
            return None
        span, step = constant(add(loop.bound, loop.start, -1)), constant(self.motion.steps[loop.counter])
        if span is None or not step:
            return None
        if loop.comparison in ("<=", ">="):
            span += 1 if step > 0 else -1
        return max(0, -(-span // step))

    def share(self, count: int) -> float:
        return count / len(self.accesses) if self.accesses else 0.0


def describe(nest: LoopTree, enclosing: list[LoopTree]) -> dict[str, float]:
    """The features that follow from the code alone. `enclosing` runs from the parent outwards."""
    features = {
        **nest.counts,
        **_iteration(nest, enclosing),
        **_memory(nest),
        **_data_types(nest),
        **_dependences(nest),
        **_locality(nest, enclosing),
    }
    obstacles = ("calls", "exits", "cases", "recurrences", "carried_dependences", "float_reductions")
    features["vectorisable"] = (
        nest.counted
        and nest.height == 1
        and not any(features[name] for name in obstacles)
        and features["unit_stride_share"] > 0
        and not features["indirect_share"] + features["irregular_share"]
    )
    return {name: float(value) for name, value in features.items()}


def _iteration(nest: LoopTree, enclosing: list[LoopTree]) -> dict[str, float]:
    loop, trips = nest.loop, nest.trip_count()
    outer_counters = {outer.loop.counter for outer in enclosing}
    limits = {name for limit in (loop.start, loop.bound) for term in limit or () for name in term}
    return {
        "depth": loop.depth,
        "height": nest.height,
        "counted": nest.counted,
        "known_trip_count": trips is not None,
        "log_trip_count": math.log2(1 + (trips or 0)),
        "triangular": bool(limits & outer_counters),
        "affine_depth": _leading([nest.affine, *(outer.affine for outer in enclosing)]),
        "perfect_depth": 1 + _leading([outer.loop.wraps_one_loop for outer in enclosing]),
    }


def _leading(flags: list[bool]) -> int:
    return [*flags, False].index(False)


def _memory(nest: LoopTree) -> dict[str, float]:
    patterns = list(nest.patterns.values())
    arithmetic = sum(nest.counts[name] for name in (*_COUNTS[:4], "math_calls"))
    moving = [access for access, pattern in nest.patterns.items() if pattern != INVARIANT]
    moved = sum(_ELEMENT_BYTES.get(access.element, 8) * (access.reads + access.writes) for access in moving)
    return {
        "operations": sum(nest.counts.values()) + len(nest.accesses),
        "loads": sum(access.reads for access in nest.accesses),
        "stores": sum(access.writes for access in nest.accesses),
        "arrays": len({access.base for access in moving}),
        "arithmetic_per_byte": arithmetic / max(moved, 1),
        "invariant_share": nest.share(patterns.count(INVARIANT)),
        "unit_stride_share": nest.share(patterns.count(UNIT)),
        "strided_share": nest.share(patterns.count(STRIDED)),
        "irregular_share": nest.share(patterns.count(IRREGULAR)),
        "indirect_share": nest.share(patterns.count(INDIRECT)),
    }


def _data_types(nest: LoopTree) -> dict[str, float]:
    elements = [access.element for access in nest.accesses]
    return {
        "float_share": nest.share(elements.count("float")),
        "double_share": nest.share(elements.count("double")),
        "narrow_integer_share": nest.share(elements.count("int8") + elements.count("int16")),
        "wide_integer_share": nest.share(elements.count("int32") + elements.count("int64")),
        "record_share": nest.share(sum(access.in_record for access in nest.accesses)),
        "restrict_share": nest.share(sum("restrict" in access.storage for access in nest.accesses)),
        "vla_share": nest.share(sum("vla" in access.storage for access in nest.accesses)),
        "multidimensional_share": nest.share(sum(len(access.subscripts) > 1 for access in nest.accesses)),
        "flat_index_share": nest.share(sum(_is_flattened(access) for access in nest.accesses)),
    }


def _is_flattened(access: MemoryAccess) -> bool:
    return any(len(term) > 1 for index in access.subscripts for term in index)


def _dependences(nest: LoopTree) -> dict[str, float]:
    loop = nest.loop
    reduced, recurrences = [], 0
    for name, (reduces, element, own_uses) in loop.updates.items():
        if name in nest.motion.steps or name in loop.fresh:
            continue
        if reduces and loop.uses.get(name, 0) <= own_uses:
            reduced.append(element)
        else:
            recurrences += 1
    stores = [access for access in nest.accesses if access.writes]
    reduced += [store.element for store in stores[:64] if _accumulates(nest, store)]
    return {
        "float_reductions": sum(element in _FLOATS for element in reduced),
        "integer_reductions": sum(element not in _FLOATS for element in reduced),
        "recurrences": recurrences,
        "carried_dependences": nest.motion.carried_dependences(nest.accesses),
        "scattered_stores": sum(nest.patterns[store] >= IRREGULAR for store in stores),
        "may_alias": _may_alias(nest.accesses),
    }


def _accumulates(nest: LoopTree, store: MemoryAccess) -> bool:
    """Whether the loop keeps updating one element: `y[i] += ...` in a loop over `j`."""
    return nest.patterns[store] == INVARIANT and any(
        other.reads and other.base == store.base and other.subscripts == store.subscripts
        for other in nest.accesses
    )


def _may_alias(accesses: list[MemoryAccess]) -> bool:
    """Whether a store could overlap another array, for all that the declarations say."""
    shared = {access.base: access.storage for access in accesses if "restrict" not in access.storage}
    is_written = any(access.writes and access.base in shared for access in accesses)
    return is_written and len(shared) > 1 and any(storage != "array" for storage in shared.values())


def _locality(nest: LoopTree, enclosing: list[LoopTree]) -> dict[str, float]:
    moving = [access for access, pattern in nest.patterns.items() if pattern in (UNIT, STRIDED)]
    strided = [access for access in moving if nest.patterns[access] == STRIDED]
    strided_if_innermost = [sum(outer.patterns[a] >= STRIDED for a in nest.accesses) for outer in enclosing]
    movable = [outer for outer in enclosing if any(outer.patterns[access] == UNIT for access in strided)]
    fewest = min((strided_if_innermost[enclosing.index(outer)] for outer in movable), default=len(strided))
    return {
        "interchange_share": nest.share(sum(any(o.patterns[a] == UNIT for o in movable) for a in strided)),
        "interchange_gain": nest.share(max(0, len(strided) - fewest)),
        "outer_reuse_share": nest.share(
            sum(any(o.patterns[a] == INVARIANT for o in enclosing) for a in moving)
        ),
        "stencil_neighbours": sum(
            any(_distances(group[0], other)) and None not in _distances(group[0], other)
            for group in _by_base([access for access in moving if access.reads])
            for other in group[1:]
        ),
    }
