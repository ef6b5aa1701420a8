"""What one pass through a loop's body asks of a recent x86-64 core, with its iterations laid out in lanes.

The counts are rough. They are the model's features, and it learns how they mislead.
"""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.ir import CALL, CAST, EXTREMES, INT, ROUNDINGS, SELECT, SQRT, Const, Element, Loop, Op, Type
from ctcc.loops.pairs import paired_stores, skips_one
from ctcc.loops.transforms.transpose import transposable
from ctcc.loops.walk import targets
from ctcc.loops.work import CACHE_LINE, Task, is_power_of_two, stream, stride

_PER_CYCLE = {"issue": 4.5, "load": 2, "store": 1, "vector": 2.2, "stall": 1}
_COUNTED = (*_PER_CYCLE, "mispredicting", "apart", "serial", "distant", "totals", "streams")
# A branch that goes the wrong way once in five times. It comes on top of the work, and not beside it.
_MISPREDICTING = 3
_PACKING = 7  # steps, of ints into a narrower type
_REGISTERS, _WIDE_REGISTERS, _WINDOW = 14, 30, 150


class Lanes(Struct, frozen=True):
    """How many iterations of each counter one pass does. Those of `vector` lie `width` to a vector."""

    counts: tuple[tuple[str, int], ...] = ()
    vector: str = ""
    width: int = 1
    size: int = 0  # of a vector, in bytes
    is_compilers: bool = False  # its own vectoriser also packs narrow integers and sums them in any order
    sums_apart: bool = False  # each lane has totals of its own

    def with_count(self, counter: str, count: int) -> Lanes:
        return replace(self, counts=(*self.counts, (counter, count)))

    def copies(self, counters: frozenset[str]) -> int:
        return prod(count for counter, count in self.counts if counter in counters)


class Pass(NamedTuple):
    issue: float
    load: float
    store: float
    vector: float
    stall: float
    mispredicting: float
    apart: float  # lanes that are loaded or stored one by one
    serial: float  # operations that go lane by lane
    distant: float  # accesses that reach a new cache line in each iteration
    totals: float  # that stay in registers
    streams: float  # rows of memory that it goes along
    spilled: float
    waiting: float  # cycles, for the pass before
    bound: float  # cycles of the busiest resource
    beside: float  # cycles that come on top

    def cycles(self, passes: float) -> float:
        """Of one of so many in a row. The CPU overlaps short loops by itself."""
        return max(self.bound, self.waiting * min(passes * self.issue / _WINDOW, 1)) + self.beside


class Demand:
    """A loop's own tasks with one layout of vectors, summed by the counters that they vary with."""

    def __init__(self, loop: Loop, tasks: list[Task], lanes: Lanes, is_innermost: bool) -> None:
        self._is_innermost, rearranged = is_innermost, _rearranged(loop, tasks, lanes, is_innermost)
        groups: dict[frozenset[str], dict[str, float]] = {}

        def add(counters: frozenset[str], amounts: dict[str, float], share: float) -> None:
            own = groups.setdefault(counters, {})
            for name, amount in amounts.items():
                own[name] = own.get(name, 0) + amount * share

        streams = {}
        for task in tasks:
            value = task.value
            in_vectors = lanes.vector in task.counters and (lanes.is_compilers or not task.is_serial)
            share = 1 / lanes.width if in_vectors else 1
            if loop.counter not in task.counters and (is_innermost or not task.is_store):
                add(task.counters, {"totals": task.is_store}, share)
                continue
            amounts = (
                _in_vector(task, lanes, rearranged[task.is_store]) if in_vectors else _alone(task, lanes)
            )
            add(task.counters, amounts | {"serial": task.is_serial}, share)
            if isinstance(value, Element) and is_innermost:
                streams[stream(value)] = value, task.counters
        for element, counters in streams.values():
            rows = frozenset(each for each in counters if stride(element, each) == CACHE_LINE)
            add(rows, {"distant" if loop.counter in rows else "streams": 1}, 1)
        self._groups = [
            (counters, [own.get(name, 0) for name in _COUNTED]) for counters, own in groups.items()
        ]

    def of_pass(self, lanes: Lanes, waiting: float) -> Pass:
        sums = [2.0] + [0.0] * (len(_COUNTED) - 1)
        for counters, amounts in self._groups:
            count = lanes.copies(counters)
            sums = [total + amount * count for total, amount in zip(sums, amounts, strict=True)]
        issue, load, store, vector, stall, lost, apart, serial, distant, totals, streams = sums
        chains = prod(count for _, count in lanes.counts) / lanes.width * bool(waiting)
        registers = _WIDE_REGISTERS if lanes.size > 32 else _REGISTERS
        spilled = max(max(totals, chains) - registers, 0) * self._is_innermost
        used = (issue + 2 * spilled, load + spilled, store + spilled, vector, stall)
        bounds = [amount / rate for amount, rate in zip(used, _PER_CYCLE.values(), strict=True)]
        bound, beside = (max(bounds), sum(bounds) / 8) if self._is_innermost else (0, sum(bounds) / 2)
        others = (lost, apart, serial, distant, max(totals, chains), streams, spilled, waiting)
        return Pass(*used, *others, bound, beside + lost)


def _rearranged(
    loop: Loop, tasks: list[Task], lanes: Lanes, is_innermost: bool
) -> tuple[set[Element], set[Element]]:
    """The loads and the stores that take whole vectors and shuffles, although their lanes lie apart."""
    if not lanes.vector:
        return set(), set()
    sure = [task.value for task in tasks if isinstance(task.value, Element) and not task.is_conditional]
    loads = {each for each in sure if skips_one(each, lanes.vector)}
    loads.update(
        transposable(loop, lanes.vector, lanes.width) if is_innermost and loop.counter != lanes.vector else ()
    )
    paired = (loop.body[place] for pair in paired_stores(loop.body, lanes.vector).items() for place in pair)
    stores = {each for each in targets(tuple(paired)) if isinstance(each, Element)}
    # Where both halves of a pair are stored, the compiler leaves pairs as they lie, with no shuffle.
    return (
        {each for each in loads if stores and skips_one(each, lanes.vector)} if lanes.is_compilers else loads
    ), stores


def _alone(task: Task, lanes: Lanes) -> dict[str, float]:
    if task.is_branch:
        return {"mispredicting": _MISPREDICTING}
    value = task.value
    extraction = 0.7 * (task.is_serial and bool(lanes.vector))
    if isinstance(value, Element):
        return {
            "issue": 1,
            "store" if task.is_store else "load": 1,
            "stall": 1.5 * task.is_conditional * task.is_store,
        }
    is_float = value.type.is_float or value.operands[0].type.is_float
    if value.operator == CALL:
        return {"issue": 120 + 10 * bool(lanes.vector), "vector": 40}
    if value.operator in (*EXTREMES, *ROUNDINGS):  # a call, or a long sequence
        return {"issue": 10, "vector": 4}
    if _divides(value):
        return {
            "issue": 1,
            "stall": (8 if value.operator == SQRT else 4) * (value.type.size / 8 if is_float else 1.5),
        }
    if not is_float:
        return {"issue": 0 if value.operator == CAST else _integer_steps(value) + extraction}
    return {"issue": 1 + extraction, "vector": 1 + extraction}


def _in_vector(task: Task, lanes: Lanes, rearranged: set[Element]) -> dict[str, float]:
    value, width = task.value, lanes.width
    if task.is_branch:
        return {"issue": 2}
    if isinstance(value, Element):
        step, size = stride(value, lanes.vector), value.type.size
        port = "store" if task.is_store else "load"
        if step == size or (lanes.is_compilers and value in rearranged):
            turns = int(value.offset.coefficient(lanes.vector).constant < 0)
            return {
                "issue": 1 + turns,
                port: 1.3,
                "vector": 2 * turns,
                "stall": 3 * task.is_conditional * task.is_store,
            }
        if value in rearranged:
            return {"issue": 4, port: 2, "vector": 2.5}
        if lanes.is_compilers and step <= 4 * size:
            return {"issue": 4, port: 1.3, "vector": 3}
        return {
            "issue": (3.5 if task.is_store else 2.2) * width,
            port: width,
            "vector": width,
            "apart": width,
            "stall": 1.5 * width * task.is_conditional,
        }
    source, to = value.operands[0].type, value.type
    if value.operator == CALL or (_divides(value) and not to.is_float):
        return {resource: 1.5 * width * amount for resource, amount in _alone(task, lanes).items()}
    if _divides(value):
        return {
            "issue": 1,
            "stall": (8 if value.operator == SQRT else 4) * to.size / 8 * (1.4 if lanes.size > 16 else 1),
        }
    if value.operator == CAST:
        steps = _converting_steps(source, to, lanes)
    else:
        is_long_product = value.operator in ("*", "/", "%") and not to.is_float and to.size == 8
        steps = (
            2
            if value.operator in (SELECT, *EXTREMES)
            else 1
            if to.is_float
            else _integer_steps(value) * (6 if is_long_product else 1)
        )
    steps += task.is_conditional * to.is_float
    return {"issue": steps, "vector": steps}


def _converting_steps(source: Type, to: Type, lanes: Lanes) -> float:
    if source.is_float == to.is_float:
        is_packing = to.size < min(source.size, 4) and not lanes.is_compilers
        return 0 if source.size == to.size else _PACKING if is_packing else 1.5
    whole = to if source.is_float else source
    if whole.size < 4:
        return 1.5 + (_PACKING if whole is to else 1.5)
    return 1.5 if whole == INT else 3 * lanes.width


def _divides(value: Op) -> bool:
    if value.operator not in ("/", "%"):
        return value.operator == SQRT
    return not (is_power_of_two if value.type.is_float else lambda each: isinstance(each, Const))(
        value.operands[1]
    )


def _integer_steps(value: Op) -> float:
    return 4 if value.operator in ("/", "%") else 1
