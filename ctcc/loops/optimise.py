"""From a nest's problem to the code that replaces it, with what that is predicted to save."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from math import exp, log, prod

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.arrays import Layout
from ctcc.loops.choose import LEAST_GAIN, Adviser, Choice, Forecast, Versions, choose, gains_of, head_start
from ctcc.loops.emit.function import Rewritten, Version
from ctcc.loops.folding import can_be_folded, must_be_unknown
from ctcc.loops.guard import Define, Guard, Uniform, polynomials
from ctcc.loops.ir import (
    CACHE,
    LONG,
    Assign,
    Const,
    Nest,
    Refusal,
    Var,
    binary,
    can_raise,
    extreme,
)
from ctcc.loops.known_values import Known, better_if_known
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.problem import Problem
from ctcc.loops.scalars import assigned, exposed
from ctcc.loops.schedule import Schedule, Step
from ctcc.loops.sizes import LARGE, USUAL_LENGTH, paths_of
from ctcc.loops.space import Applied, Candidate
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import Path, loops, mentioned, names_in, parts, statements

NO_GAIN = "no schedule is predicted to beat your flags by enough"
NO_MEASURED_GAIN = "a search found no schedule that beats your flags by enough"
LEAST_ITERATIONS = 256  # of a nest's innermost loop, in all
LEAST_TRIPS = 16  # of a loop that is a nest by itself
# Beyond the length up to which clang writes a loop out, and could then work out its formulas.
_LEAST_UNFOLDED_TRIPS = 128
_LEAST_LANE_TRIPS, _LEAST_JAMMED_TRIPS = 8, 5
# The least work, in that of the small size: where that size would lose, and where it gains but not clearly.
_BEYOND_SMALL, _BELOW_SMALL, _CLEAR_GAIN = 6, 0.6, 1.7
_USUAL_CACHE, _CACHE_PARTS = 1 << 20, 16
_MOST_ATTEMPTS = 24
_TOO_SHORT = "it does too little work to pay for a call"


class Optimised(Struct, frozen=True):
    problem: Problem
    rewritten: Rewritten
    candidates: tuple[Candidate, ...]
    schedules: tuple[tuple[Schedule, ...], ...]  # for each range of sizes; a second one is for AVX-512
    gains: dict[int, float]  # logs, by the sizes at which it runs
    is_measured: bool
    least_trips: int  # of the outermost loop
    least_known_trips: int  # if the compiler knows them
    unless_known: list[Known]

    @property
    def gain(self) -> float:
        """At the usual size; or if that is small, at the first for which it runs."""
        sizes = self.problem.sizes
        points = [(log(sizes[place].length), gain) for place, gain in self.gains.items()]
        for (low, first), (high, second) in pairwise(points):
            if log(USUAL_LENGTH) < high:
                return exp(first + (second - first) * max(log(USUAL_LENGTH) - low, 0) / (high - low))
        return exp(points[-1][1])

    @property
    def saving(self) -> float:
        """Cycles, at the usual size."""
        return self.problem.own_cycles * (1 - 1 / self.gain)

    @property
    def needs_vectoriser(self) -> bool:
        return self.schedules[0][0].needs_vectoriser

    @property
    def is_for_large_data(self) -> bool:
        return any(each.is_blocked for own in self.schedules for each in own)

    def __str__(self) -> str:
        first, *larger = (self._described(*each) for each in self.schedules)
        return "peel the edges; " * self.problem.is_peeled + ". At larger sizes: ".join([first, *larger])

    def _described(self, usual: Schedule, wide: Schedule | None = None) -> str:
        if wide is None:
            return f"{usual}, with {'Neon' if self.problem.build.architecture == 'aarch64' else 'AVX2'}"
        if str(wide) == str(usual):
            return f"{usual}, with AVX-512 or AVX2"
        return f"{usual}, with AVX2 (with AVX-512: {wide})"


def optimise(problem: Problem, adviser: Adviser) -> Optimised:
    """A schedule that proves illegal is left out of the next attempt."""
    space, is_measured = problem.space, False
    can_part = [space.sizes.bytes_between(*pair) is not None for pair in pairwise(problem.sizes)]
    for _ in range(_MOST_ATTEMPTS):
        forecasts, is_measured = adviser.forecasts(problem)
        forecasts = [replace(each, head_start=head_start(problem, each.candidate)) for each in forecasts]
        if problem.wish.forced:
            forecasts = [Forecast(x.candidate, tuple(gain or 0 for gain in x.gains)) for x in forecasts]
            choice = choose(forecasts, [False] * len(can_part), least_gain=1e-9)
        else:
            choice = choose(forecasts, can_part, LEAST_GAIN)
        if not choice:
            break
        try:
            for forecast in (each for versions in choice for each in versions.forecasts):
                space.apply(forecast.candidate)
        except Refusal:
            continue
        return with_choice(problem, choice, is_measured)
    raise Refusal(NO_MEASURED_GAIN if is_measured else _obstacle(problem))


def with_only(problem: Problem, candidate: Candidate) -> Rewritten:
    """To be timed: it runs at every size that it can, asks for no CPU, and takes every input."""
    sizes = range(len(problem.sizes))
    choice = (Versions(sizes, Forecast(candidate, (0.0,) * len(sizes)), None),)
    found, applied = with_choice(problem, choice, is_measured=False), problem.space.apply(candidate)
    versions = [Version(applied.result, candidate.is_wide, is_large=candidate.blocking.packs)]
    versions += [Version(problem.nest)] * candidate.blocking.packs
    return replace(
        found.rewritten,
        nest=problem.nest,
        versions=tuple(versions),
        large_if=applied.conditions,
        is_shared=False,
    )


def with_choice(problem: Problem, choice: Choice, is_measured: bool) -> Optimised:
    nest, build, guard = problem.nest, problem.build, problem.guard.copy()
    applied = [[problem.space.apply(x.candidate) for x in each.forecasts] for each in choice]
    first, root, gains = applied[0][0].schedule, loops(nest.body)[0], gains_of(choice)
    changed = {step.loop.number for step in first.in_lanes}
    long_counters = {
        loop.counter
        for loop in loops(nest.body)
        if loop is root or (loop.origin and loop.origin.number in changed)
    }
    unknown = [*map(Known, must_be_unknown(nest, problem.layout, build, long_counters))]
    # A link may learn what the call's own tests and the unit's checks could not.
    if build.optimises_at_link and (
        unknown or (can_be_folded(nest, build) and not (build.folds_fused or build.fuses))
    ):
        raise Refusal("with -flto, the link might work out a formula in it ahead, and round differently")
    least, enough = _least_work(problem, first, gains.get(0))
    _require_work(nest, first, least, enough, guard)
    for place, sign in ((choice[0].sizes.start, 1), (choice[-1].sizes.stop, -1)):
        if (sign < 0 or place > 1 or (place and problem.sizes[place].name == LARGE)) and place < len(
            problem.sizes
        ):
            guard.require(_at_least(problem, place) * sign, NO_GAIN)
    rewritten = Rewritten(
        _with_used_inputs(nest, problem.layout, guard),
        problem.layout,
        guard.cheapest_first(),
        tuple(
            Version(each.result, each.schedule.is_wide, is_large=bool(place))
            for place, own in enumerate(applied)
            for each in own
        ),
        _when_larger(problem, choice, applied[-1]),
        build.sets_errno,
        problem.is_shared,
    )
    return Optimised(
        problem,
        rewritten,
        tuple(dict.fromkeys(x.candidate for each in choice for x in each.forecasts)),
        tuple(tuple(each.schedule for each in own) for own in applied),
        gains,
        is_measured,
        least,
        _LEAST_UNFOLDED_TRIPS * (len(loops(nest.body)) == 1 and can_be_folded(nest, build)),
        [*unknown, *better_if_known(nest, first, build)],
    )


def _when_larger(problem: Problem, choice: Choice, applied: list[Applied]) -> tuple[Polynomial, ...]:
    if len(choice) == 1:
        return ()
    start = choice[1].sizes.start
    conditions = [_at_least(problem, start)] if start > choice[0].sizes.start else []
    return tuple(dict.fromkeys([*conditions, *(each for own in applied for each in own.conditions)]))


def _at_least(problem: Problem, place: int) -> Polynomial:
    """It is at least 0 from that size on. Where the large size begins depends on the CPU's cache."""
    sizes = problem.space.sizes
    least = sizes.bytes_between(*problem.sizes[place - 1 : place + 1]) or 0
    parts_of_cache = round(_CACHE_PARTS * least / _USUAL_CACHE)
    if problem.sizes[place].name == LARGE and parts_of_cache > 1:
        return sizes.bytes_touched() * _CACHE_PARTS - Polynomial.of(CACHE) * parts_of_cache
    return sizes.bytes_touched() - least


def _obstacle(problem: Problem) -> str:
    """Why nothing is predicted to gain."""
    root = loops(problem.nest.body)[0]
    carried = assigned(root.body) & exposed(root.body)
    rounded = sorted(
        each.target.name
        for each in statements(root.body)
        if isinstance(each, Assign) and isinstance(each.target, Var) and each.target in carried
        if each.target.type.is_float and can_raise(each.value) and each.target in parts(each.value)
    )
    if rounded and problem.space.estimator().waiting.get(root.origin):
        return (
            f"each iteration needs the last one's `{rounded[0]}`, and another order would round differently"
        )
    # That a single loop cannot have lanes at all says more than a prediction.
    if not loops(root.body) and problem.space.legal_shapes():
        return NO_GAIN
    return next(iter(problem.space.reasons), NO_GAIN)


def _with_used_inputs(nest: Nest, layout: Layout, guard: Guard) -> Nest:
    """To hand one over would keep alive the user's code that works it out."""
    in_guard = [check.value for check in guard.checks if isinstance(check, Define | Uniform)]
    used = mentioned(nest.body) | {name for value in in_guard for name in names_in(value)}
    used |= {name for value in polynomials(guard.checks) for name in value.names}
    used |= {each.base for each in layout.arrays.values()} | {each.name for each in nest.outputs}
    return replace(nest, inputs=tuple(each for each in nest.inputs if each.variable.name in used))


def _least_work(problem: Problem, schedule: Schedule, first_gain: float | None) -> tuple[int, int]:
    """The trips of the outermost loop, and the iterations in all."""
    nest, build = problem.nest, problem.build
    root, *inner = loops(nest.body)
    small = problem.sizes[0]
    share = _BEYOND_SMALL if first_gain is None else _BELOW_SMALL * (first_gain < log(_CLEAR_GAIN))
    enough = round(share * small.iterations) if first_gain is None or small.length < USUAL_LENGTH / 2 else 0
    enough = enough if first_gain is None else min(enough, 2 * LEAST_ITERATIONS)
    if inner:
        needed = (
            _needed(step)
            for step in schedule.in_lanes
            if root.origin and step.loop.number == root.origin.number
        )
        return max(needed, default=1), max(enough, LEAST_ITERATIONS)
    may_be_written_out = can_be_folded(nest, build) and (root.trips is not None or build.optimises_at_link)
    return max(_LEAST_UNFOLDED_TRIPS if may_be_written_out else LEAST_TRIPS, enough), 0


def _needed(step: Step) -> int:
    return min(step.lanes, 4) if isinstance(step, Jam) else _LEAST_LANE_TRIPS


def _require_work(nest: Nest, schedule: Schedule, least: int, enough: int, guard: Guard) -> None:
    """With less, the user's compiler does as well, or better if it knows the lengths."""
    paths = paths_of(nest)

    def longest(path: Path) -> Polynomial:
        return guard.greatest(path[-1].stop - path[-1].start, path[:-1])

    guard.require(longest(paths[0]) - least, _TOO_SHORT)
    for path in paths:
        for step in schedule.in_lanes:
            if path[-1].origin and step.loop.number == path[-1].origin.number:
                guard.require(longest(path) - _needed(step), _TOO_SHORT)
    deepest = max(paths, key=len)
    if not any(isinstance(step, Vectorise) for step in schedule.steps):
        guard.require(longest(deepest) - _LEAST_JAMMED_TRIPS, _TOO_SHORT)
    counts = [longest(deepest[: depth + 1]) for depth in range(len(deepest))]
    known = prod(each.constant for each in counts if not each.names)
    if len(deepest) > 1 and known < enough:
        capped = [extreme("<", each, Const(LONG, enough)) for each in counts if each.names]
        if not capped:
            raise Refusal(_TOO_SHORT)
        work = Var(LONG, "ctcc_work")
        guard.checks.append(Define(work, reduce(lambda one, other: binary("*", one, other), capped)))
        guard.require(Polynomial.of(work.name) * known - enough, _TOO_SHORT)
