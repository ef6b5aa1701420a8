"""From one nest as it was read to the code that replaces it, with what that is predicted to save."""

from __future__ import annotations

from contextlib import suppress
from functools import reduce
from math import prod

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.arrays import Layout, lay_out
from ctcc.loops.build import Build
from ctcc.loops.choose import JAM_LANES, NO_GAIN, Chooser
from ctcc.loops.cost import ASSUMED_TRIPS, trips
from ctcc.loops.edges import edge_width
from ctcc.loops.emit.function import Rewritten, Version
from ctcc.loops.exactness import as_compiled
from ctcc.loops.folding import can_be_folded, must_be_unknown
from ctcc.loops.guard import Apart, Define, Extent, Guard, Inspect, Uniform, polynomials
from ctcc.loops.ir import (
    ABSOLUTE,
    CAST,
    FUSED,
    LONG,
    NEGATE,
    Const,
    For,
    If,
    Loop,
    Nest,
    Op,
    Refusal,
    Var,
    binary,
    extreme,
)
from ctcc.loops.known_values import Known, better_if_known
from ctcc.loops.large_data import for_products, swept_bytes, time_tiled
from ctcc.loops.normalise import normalise
from ctcc.loops.orders import reordered
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.schedule import Schedule, Step
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.skew import Skew
from ctcc.loops.transforms.vectorise import AVX2, Vectorise
from ctcc.loops.walk import (
    Path,
    elements,
    has_assumptions,
    loops,
    mentioned,
    names_in,
    placed,
    statements,
    values,
)
from ctcc.loops.work import stride
from ctcc.loops.zeros import must_not_be_minus_zero

LEAST_GAIN = 1.15
# Code that is no faster in cache still gains beyond it, and then runs only there.
_LEAST_GAIN_IF_TILED, _LEAST_BYTES_FOR_TILING = 0.95, 2 << 20
LEAST_ITERATIONS = 256  # of a nest's innermost loop, in all
LEAST_TRIPS = 16  # of a loop that is a nest by itself
# Beyond the length up to which clang writes a loop out, and could then work out its formulas.
_LEAST_UNFOLDED_TRIPS = 128
_LEAST_LANE_TRIPS, _LEAST_JAMMED_TRIPS = 8, 5
_CALL_CYCLES = 20
_PRICE_OF_ROWS = 4  # The guard goes through their tables.
_TOO_SHORT = "it does too little work to pay for a call"


class Wish(Struct, frozen=True):
    """What a search asks for in place of the prediction."""

    jam_lanes: tuple[int, ...] = JAM_LANES
    forced: int = 0  # lanes for the outermost loop


class Optimised(Struct, frozen=True):
    rewritten: Rewritten
    schedule: Schedule
    for_products: Schedule | None  # takes over at large sizes
    own_cycles: float
    cycles: float
    least_trips: int  # of the outermost loop
    least_known_trips: int  # if the compiler knows them
    unless_known: list[Known]
    unless_minus_zero: list[Var]
    is_peeled: bool
    architecture: str

    @property
    def gain(self) -> float:
        return self.own_cycles / self.cycles

    @property
    def is_for_large_data(self) -> bool:
        return bool(self.for_products) or any(isinstance(each, Skew) for each in self.schedule.steps)

    def __str__(self) -> str:
        is_wide = any(each.is_wide for each in self.rewritten.versions)
        large = f". At large sizes: {self.for_products}" if self.for_products else ""
        vectors = "Neon" if self.architecture == "aarch64" else "AVX-512 or AVX2" if is_wide else "AVX2"
        return f"{'peel the edges; ' * self.is_peeled}{self.schedule}, with {vectors}{large}"


def optimise(read: Nest, build: Build, wish: Wish, is_shared: bool = False) -> Optimised:
    """`is_shared` if one thread tests the guard for all."""
    if any(isinstance(each, For) and edge_width(each) for each in statements(read.body)):
        with suppress(Refusal):
            return _optimised(read, build, wish, is_shared, peels=True)
    return _optimised(read, build, wish, is_shared, peels=False)


def _optimised(read: Nest, build: Build, wish: Wish, is_shared: bool, peels: bool) -> Optimised:
    guard = Guard()
    nest, arrays = normalise(read, guard, build, peels)
    if not any(
        isinstance(each, Op) and each.operator != CAST
        for loop in loops(nest.body)
        for each in values(loop.body)
    ):
        raise Refusal("it only copies or fills memory")
    nest, layout = lay_out(as_compiled(nest, build), arrays, guard)
    layout = replace(layout, is_doubtful=layout.is_doubtful or has_assumptions(read.body))
    signed_zeros = must_not_be_minus_zero(nest)
    chooser = Chooser(nest, build, wish.jam_lanes, wish.forced)
    choice, own = chooser.choose(), chooser.own_cycles()
    choice = choice if wish.forced else reordered(nest, build, wish.jam_lanes, choice)
    if choice is None:
        raise Refusal(chooser.obstacle())
    root, overhead = loops(nest.body)[0], _overhead(guard, nest)
    in_cache, gain = choice.schedule, own / (choice.cycles + overhead)
    if not wish.forced and gain >= _LEAST_GAIN_IF_TILED and (tiled := time_tiled(nest, choice)):
        choice = tiled
        if gain < LEAST_GAIN:
            guard.require(swept_bytes(root) - _LEAST_BYTES_FOR_TILING, NO_GAIN)
    elif not wish.forced and gain < LEAST_GAIN:
        raise Refusal(chooser.obstacle())
    changed = {step.loop for step in in_cache.in_lanes}
    long_counters = {loop.counter for loop in loops(nest.body) if loop is root or loop.origin in changed}
    unknown = [*map(Known, must_be_unknown(nest, layout, build, long_counters))]
    # A link may learn what the call's own tests and the unit's checks could not.
    if build.optimises_at_link and (
        unknown or (can_be_folded(nest, build) and not (build.folds_fused or build.fuses))
    ):
        raise Refusal("with -flto, the link might work out a formula in it ahead, and round differently")
    unknown += better_if_known(nest, in_cache, build)
    least = _least_trips(nest, in_cache, own - choice.cycles, overhead, build)
    _require_work(nest, in_cache, least, guard)
    is_settled = wish.forced or in_cache is not choice.schedule or in_cache.needs_vectoriser
    large = None if is_settled else for_products(nest, build, wish.jam_lanes)
    versions = [Version(choice.result)]
    versions += [] if large and large.suits_any_cache else _for_avx512(nest, choice.schedule)
    if large:
        own_versions = [Version(large.schedule.apply(nest)), *_for_avx512(nest, large.schedule)]
        versions += [replace(each, is_large=True) for each in own_versions]
    rewritten = Rewritten(
        _with_used_inputs(nest, layout, guard),
        layout,
        guard.cheapest_first(),
        tuple(versions),
        large.conditions if large else (),
        build.sets_errno,
        is_shared,
    )
    return Optimised(
        rewritten,
        choice.schedule,
        large.schedule if large else None,
        own,
        choice.cycles + overhead,
        least,
        _LEAST_UNFOLDED_TRIPS * (len(loops(nest.body)) == 1 and can_be_folded(nest, build)),
        unknown,
        signed_zeros,
        peels,
        build.architecture,
    )


def _for_avx512(nest: Nest, schedule: Schedule) -> list[Version]:
    """A second version, where longer vectors gain: for sums that stay in registers, fed by whole vectors."""
    vectorised = {step.loop for step in schedule.steps if isinstance(step, Vectorise) and step.size == AVX2}
    ordered = nest
    for step in schedule.steps:
        ordered = ordered if isinstance(step, Vectorise | Jam) else step.apply(ordered)
    chosen = [loop for loop in loops(ordered.body) if loop.origin in vectorised]
    if not any(loops(each.body) for each in chosen) or not all(map(_suits_long_vectors, chosen)):
        return []
    try:
        return [Version(schedule.widened().apply(nest), is_wide=True)]
    except Refusal:
        return []


def _suits_long_vectors(loop: Loop) -> bool:
    is_plain = all(
        each.operator in ("+", "-", "*", "/", FUSED, NEGATE, ABSOLUTE)
        for each in values(loop.body)
        if isinstance(each, Op)
    )
    is_contiguous = all(
        stride(each, loop.counter) in (0, each.type.size)
        for each, path in elements(loop.body)
        if path or not loops(loop.body)
    )
    return is_plain and is_contiguous and not any(isinstance(each, If) for each in statements(loop.body))


def _with_used_inputs(nest: Nest, layout: Layout, guard: Guard) -> Nest:
    """To hand one over would keep alive the user's code that works it out."""
    in_guard = [check.value for check in guard.checks if isinstance(check, Define | Uniform)]
    used = mentioned(nest.body) | {name for value in in_guard for name in names_in(value)}
    used |= {name for value in polynomials(guard.checks) for name in value.names}
    used |= {each.base for each in layout.arrays.values()} | {each.name for each in nest.outputs}
    return replace(nest, inputs=tuple(each for each in nest.inputs if each.variable.name in used))


def _overhead(guard: Guard, nest: Nest) -> float:
    root, *inner = loops(nest.body)
    # A single loop of unknown length is called only where it is long enough.
    cycles = (_CALL_CYCLES + len(nest.inputs) + len(guard.checks)) / (1 if inner or root.trips else 2)
    for check in guard.checks:
        if isinstance(check, Inspect | Uniform):
            cycles += 1.5 * prod(map(trips, check.path))
        elif (isinstance(check, Extent) and check.rows) or (
            isinstance(check, Apart) and check.first.rows and check.second.rows
        ):
            cycles += 2 * ASSUMED_TRIPS
    return cycles


def _least_trips(nest: Nest, schedule: Schedule, saving: float, overhead: float, build: Build) -> int:
    root, *inner = loops(nest.body)
    if inner:
        return max((_needed(step) for step in schedule.in_lanes if step.loop == root.origin), default=1)
    saved = max(saving, 1) / trips(root)
    may_be_written_out = can_be_folded(nest, build) and (root.trips is not None or build.optimises_at_link)
    least = _LEAST_UNFOLDED_TRIPS if may_be_written_out else LEAST_TRIPS
    return max(least, round(3 * overhead / saved))


def _needed(step: Step) -> int:
    return min(step.lanes, 4) if isinstance(step, Jam) else _LEAST_LANE_TRIPS


def _require_work(nest: Nest, schedule: Schedule, least: int, guard: Guard) -> None:
    """With less, the user's compiler does as well, or better if it knows the lengths."""
    paths = [(*path, loop) for loop, path in placed(nest.body) if isinstance(loop, Loop)]

    def longest(path: Path) -> Polynomial:
        return guard.greatest(path[-1].stop - path[-1].start, path[:-1])

    guard.require(longest(paths[0]) - least, _TOO_SHORT)
    for path in paths:
        for step in schedule.in_lanes:
            if step.loop == path[-1].origin:
                guard.require(longest(path) - _needed(step), _TOO_SHORT)
    deepest = max(paths, key=len)
    if not any(isinstance(step, Vectorise) for step in schedule.steps):
        guard.require(longest(deepest) - _LEAST_JAMMED_TRIPS, _TOO_SHORT)
    counts = [longest(deepest[: depth + 1]) for depth in range(len(deepest))]
    known = prod(each.constant for each in counts if not each.names)
    has_rows = any(isinstance(each, Extent) and each.rows for each in guard.checks)
    enough = LEAST_ITERATIONS * (_PRICE_OF_ROWS if has_rows else 1)
    if len(deepest) > 1 and known < enough:
        capped = [extreme("<", each, Const(LONG, enough)) for each in counts if each.names]
        if not capped:
            raise Refusal(_TOO_SHORT)
        work = Var(LONG, "ctcc_work")
        guard.checks.append(Define(work, reduce(lambda one, other: binary("*", one, other), capped)))
        guard.require(Polynomial.of(work.name) * known - enough, _TOO_SHORT)
