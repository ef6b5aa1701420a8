"""A nest at one size, and a candidate schedule for it, as the numbers that the model sees."""

from __future__ import annotations

from math import log1p

from ctcc.loops.blocking import NO_BLOCKING
from ctcc.loops.cost import Pass
from ctcc.loops.estimate import Tally
from ctcc.loops.ir import CALL, CAST, SELECT, SQRT, Element, If, Loop, Op
from ctcc.loops.sizes import OWN, Size, paths_of
from ctcc.loops.space import Candidate, Space
from ctcc.loops.traffic import Traffic
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.reorder import Interchange
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import (
    Path,
    direct_loops,
    elements,
    loops,
    names_in,
    statements,
    targets,
    values,
    written_arrays,
)
from ctcc.loops.work import CACHE_LINE

# Raise it with any change to what these mean, and measure again: records of another version are not used.
FEATURE_VERSION = 1
GRID = 40  # steps of a feature to a factor of e
_SUMMED = (
    "issue",
    "load",
    "store",
    "vector",
    "stall",
    "mispredicting",
    "apart",
    "serial",
    "distant",
    "spilled",
)
_FIELDS = [Pass._fields.index(name) for name in _SUMMED]
# For each iteration of the innermost loops, but for the shares and those of the main pass.
_OF_CODE = (
    *("cycles", *_SUMMED, "loop_entries", "left_over_share", "outer_share", "first_level", "second_level"),
    *("main_waits", "main_totals", "main_streams", "main_issue", "main_run", "main_width"),
)
NEST_FEATURES = (
    *("iterations", "footprint", "root_trips", "inner_trips", "guard_cycles"),
    *(f"own_{name}" for name in _OF_CODE),
    *("depth", "loops", "is_constant", "is_ragged", "arrays", "written_arrays", "row_tables", "indirect"),
    *("least_type", "greatest_type", "float_share", "divisions", "calls", "casts", "branches", "choices"),
    *("own_vector_size", "vectorises_any_length", "ignores_exceptions", "fuses", "is_paired"),
    *("totals_in_memory", "steady_loads", "row_alignment", "variable_strides"),
)
SCHEDULE_FEATURES = (
    *("counted_gain", *_OF_CODE),
    *("vector_level", "copies", "vector_size", "vector_trips", "jam_level", "jam_lanes", "jam_mode"),
    *("lane_steps", "order_steps", "interchanges", "strip_bytes", "packs", "skews", "retargets", "unrolls"),
)


def quantised(numbers: list[float]) -> list[int]:
    """On a logarithmic grid with steps of 2.5%, so that trees compare whole numbers."""
    return [int(GRID * log1p(50 * each) + 0.5) if each > 0 else 0 for each in numbers]


class Describer:
    def __init__(self, space: Space, guard_cycles: dict[Size, float]) -> None:
        self._space, self._guard_cycles = space, guard_cycles
        self._traffic: dict[int, Traffic] = {}
        self._moved: dict[object, list[float]] = {}
        self._own = {size: space.estimator().own_tally(size) for size in space.sizes.measured}
        self._rows: dict[Candidate, list[list[int]]] = {}
        shape, root = self._shape(), space.estimator().root
        inner = max(paths_of(space.nest), key=len)[-1]
        self.of_nest = [
            quantised(
                [
                    *(size.iterations, size.footprint, size.trips[root.counter], size.trips[inner.counter]),
                    guard_cycles[size] / size.iterations,
                    *self._of_code(tally, Candidate(space.source, NO_BLOCKING, ()), {}),
                    *shape,
                ]
            )
            for size, tally in self._own.items()
        ]

    def of_schedule(self, candidate: Candidate) -> list[list[int]]:
        """For each size."""
        if candidate not in self._rows:
            self._rows[candidate] = self._described(candidate)
        return self._rows[candidate]

    def _described(self, candidate: Candidate) -> list[list[int]]:
        estimator, blocking = self._space.estimator(candidate.order, candidate.blocking), candidate.blocking
        steps, counts = candidate.lanes, dict[str, int]()
        vectors = [(step, estimator.loop(step.loop)) for step in steps if isinstance(step, Vectorise)]
        jams = [(step, estimator.loop(step.loop)) for step in steps if isinstance(step, Jam)]
        for step, loop in vectors:
            staged = estimator.in_lanes(loop)
            counts[loop.counter] = step.copies * (staged.width(step.size) if staged else 1)
        counts |= {loop.counter: step.lanes for step, loop in jams}
        of_vectors = [max((_height(x) for _, x in vectors), default=0)]
        of_vectors += [max((x.copies for x, _ in vectors), default=0), vectors[0][0].size if vectors else 0]
        others = [max((_height(x) for _, x in jams), default=0), max((x.lanes for x, _ in jams), default=0)]
        others += [max((1 + bool(x.inner) + bool(x.delay) for x, _ in jams), default=0), len(steps)]
        others += [len(candidate.order.steps), sum(isinstance(x, Interchange) for x in candidate.order.steps)]
        others += [blocking.strip_bytes, blocking.packs, bool(blocking.skewed)]
        others += [candidate.needs_vectoriser, candidate.unrolls]
        before, after = quantised([*of_vectors]), quantised([*others])
        rows = []
        for size, own in self._own.items():
            tally = estimator.tally(steps, size)
            gain = own.cycles / (tally.cycles + self._guard_cycles[size])
            trips = max((size.trips[x.counter] / counts[x.counter] for _, x in vectors), default=0)
            code = quantised([gain, *self._of_code(tally, candidate, counts)])
            rows.append([*code, *before, *quantised([trips]), *after])
        return rows

    def _of_code(self, tally: Tally, candidate: Candidate, counts: dict[str, int]) -> list[float]:
        size, main = tally.size, tally.main
        key = (candidate.order, candidate.blocking, size, *counts.items())
        if key not in self._moved:
            nest = self._space.estimator(candidate.order).nest
            if id(nest) not in self._traffic:
                self._traffic[id(nest)] = Traffic(nest)
            self._moved[key] = self._traffic[id(nest)].of(size, candidate.blocking, counts)
        amounts = [tally.cycles, *map(tally.total, _FIELDS), tally.entries]
        return [
            *[each / size.iterations for each in amounts],
            *(tally.left_over / tally.cycles, tally.outside / tally.cycles),
            *[each / size.iterations for each in self._moved[key]],
            *(main.waiting / max(main.bound, 0.1), main.totals, main.streams, main.issue, tally.main_run),
            tally.main_lanes.width,
        ]

    def _shape(self) -> list[float]:
        nest, build = self._space.nest, self._space.build
        paths, used = paths_of(nest), {each for each, _ in elements(nest.body)}
        inside = [part for path in paths if not loops(path[-1].body) for part in values(path[-1].body)]
        operations = list(dict.fromkeys(each for each in inside if isinstance(each, Op)))
        sizes = [each.type.size for each in inside if isinstance(each, Element)] or [0]
        counters = {path[-1].counter for path in paths}

        def count(*operators: str) -> int:
            return sum(each.operator in operators for each in operations)

        return [
            *(max(map(len, paths)), len(paths), self._space.sizes.measured[0].name == OWN),
            any(path[-1].limit_names & counters for path in paths),
            *(len({each.array for each in used}), len(written_arrays(nest.body))),
            len({each.array for each in used if each.row is not None}),
            sum(each.indirect is not None for each in used),
            *(
                min(sizes),
                max(sizes),
                sum(each.type.is_float for each in operations) / max(len(operations), 1),
            ),
            *(count("/", "%", SQRT), count(CALL), count(CAST)),
            *(sum(isinstance(each, If) for each in statements(nest.body)), count(SELECT)),
            *(build.vector_size, build.vectorises_any_length, build.ignores_exceptions, build.fuses),
            self._space.estimator().is_paired_by_compiler(),
            *_of_innermost_accesses(paths),
        ]


def _of_innermost_accesses(paths: list[Path]) -> list[float]:
    """The user's compiler must repeat the first two kinds, since it cannot tell that arrays lie apart."""
    totals, steady, alignment, variable = 0, 0, 0, 0
    for path in (each for each in paths if not loops(each[-1].body)):
        loop, stored = path[-1], set(targets(path[-1].body))
        for element in {each for each, _ in elements(loop.body)}:
            is_steady = loop.counter not in names_in(element)
            totals += is_steady and element in stored
            steady += is_steady and any(isinstance(each, Element) for each in stored)
            variable += bool(element.offset.coefficient(loop.counter).names)
            strides = (element.offset.coefficient(each.counter).constant for each in path)
            alignment = max([alignment, *(each & -each for each in strides if abs(each) >= CACHE_LINE)])
    return [totals, steady, alignment, variable]


def _height(loop: Loop) -> int:
    """1 for an innermost loop."""
    return 1 + max(map(_height, direct_loops(loop.body)), default=0)
