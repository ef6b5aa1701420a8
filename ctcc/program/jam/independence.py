"""Run-time code that clears ctcc_ok if jamming could swap two uses of the same bytes, one of them a store."""

from itertools import permutations

from ctcc.program.jam.footprints import Footprints, all_of, gcd
from ctcc.program.jam.nest import Access, Nest
from ctcc.program.jam.wavefront import SKEW


class Independence:
    def __init__(self, nest: Nest, footprints: Footprints, lanes: int) -> None:
        self._nest, self._footprints, self._lanes = nest, footprints, lanes

    def lines(self, first: Access, second: Access) -> list[str]:
        nest, a, b = self._nest, first.number, second.number
        if first is second and nest.is_shared(first):
            moves = self._footprints.can_skip(first, first.loops[0], ())
            return [f"ctcc_ok &= {moves} && ctcc_hi{a}[0] - ctcc_lo{a}[0] != ctcc_size{a};"]
        # A location held in a local must also be apart from the other accesses of its own lane.
        is_strict = (first is not second and first.loops == second.loops) and any(
            nest.is_shared(one) or (nest.is_kept(one) and other.stores)
            for one, other in ((first, second), (second, first))
        )
        # Across stages, jamming only moves a later lane's earlier stage ahead of an earlier lane's later one.
        orders = list(permutations((a, b))) if first.stage == second.stage else [(b, a)]
        is_skewed = nest.is_skewed and first.stage == second.stage
        tests = [_keeps_behind(*order) if is_skewed else _apart(*order) for order in dict.fromkeys(orders)]
        test = self._lane_by_lane(a, b, tests, is_strict)
        if not nest.is_skewed:
            test = [
                f"if (ctcc_regular{a} && ctcc_regular{b}) {{",
                *_at_once(a, b, is_strict),
                "} else",
                *test,
            ]
        can_conflict = all_of([self._footprints.can_conflict(each) for each in (first, second)])
        overlap = f"ctcc_max{a} > ctcc_min{b} && ctcc_max{b} > ctcc_min{a}"
        return [f"if (ctcc_ok && {can_conflict} && {overlap}) {{", *test, "}"]

    def _lane_by_lane(self, a: int, b: int, tests: list[str], with_own_lane: bool) -> list[str]:
        """The tests for each lane ctcc_p and later lane ctcc_q. If both move alike, one ctcc_p will do."""
        alike = f"ctcc_regular{a} && ctcc_regular{b} && !(ctcc_gap{a} - ctcc_gap{b})"
        start = f"ctcc_p + {int(not with_own_lane)}"
        return [
            f"if (ctcc_count > {self._lanes} && !({alike})) ctcc_ok = 0; else",
            f"for (ctcc_p = 0; ctcc_p < ({alike} ? 1 : ctcc_count); ctcc_p++)",
            f"for (ctcc_q = {start}; ctcc_q < ctcc_count && ctcc_q < {self._lanes} && ctcc_ok; ctcc_q++)",
            f"ctcc_ok = {all_of(tests)};",
        ]


def _edge(edge: str, n: int, lane: str) -> str:
    return f"(ctcc_regular{n} ? ctcc_{edge}{n}[0] + ctcc_{lane} * ctcc_gap{n} : ctcc_{edge}{n}[ctcc_{lane}])"


def _apart(early: int, late: int) -> str:
    below = f"{_edge('hi', early, 'p')} <= {_edge('lo', late, 'q')}"
    return f"({below} || {_edge('hi', late, 'q')} <= {_edge('lo', early, 'p')})"


def _keeps_behind(early: int, late: int) -> str:
    """A later lane may also touch what an earlier one does, if that has always been there by then."""
    stride = f"ctcc_stride{early}"
    ahead = f"({_edge('lo', late, 'q')} - {_edge('lo', early, 'p')})"
    reach = f"({stride} > 0 ? {ahead} + ctcc_size{late} : ctcc_size{early} - {ahead})"
    lead = f"({SKEW} * (ctcc_q - ctcc_p) + 1) * __builtin_labs({stride})"
    return f"({_apart(early, late)} || ({stride} && !({stride} - ctcc_stride{late}) && {reach} <= {lead}))"


def _at_once(a: int, b: int, is_strict: bool) -> list[str]:
    """For two regular accesses: each lane has its own rows, or the two interleave as columns do."""
    reach = f"__builtin_labs(ctcc_gap{a})"
    in_step = "0" if is_strict else f"!(ctcc_gap{a} - ctcc_gap{b})"
    own_rows = [f"ctcc_hi{one}[0] - ctcc_lo{other}[0] <= {reach}" for one in (a, b) for other in (a, b)]
    width = {n: f"(__builtin_labs(ctcc_gap{n}) * ctcc_last + ctcc_size{n})" for n in (a, b)}
    own_columns = [f"ctcc_size{n} <= {reach} && {width[n]} <= ctcc_step" for n in (a, b)]
    return [
        f"if (!{all_of([in_step, *own_rows])}) {{",
        f"long ctcc_step = ctcc_step{a}, ctcc_other = ctcc_step{b};",
        gcd("ctcc_step", "ctcc_other"),
        f"long ctcc_phase = ctcc_step ? (ctcc_min{b} - ctcc_min{a}) % ctcc_step : 0;",
        "if (ctcc_phase < 0) ctcc_phase += ctcc_step;",
        f"ctcc_ok = ({width[a]} <= ctcc_phase && ctcc_phase + {width[b]} <= ctcc_step)",
        f"|| {all_of([in_step, '!ctcc_phase', *own_columns])};",
        "}",
    ]
