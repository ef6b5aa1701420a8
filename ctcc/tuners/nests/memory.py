"""Lays a made-up call out in memory, as the slots and the fills that timer.c reads."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from math import gcd, lcm
from typing import NamedTuple, TypeVar

from ctcc.loops.guard import Uniform
from ctcc.loops.ir import DOUBLE, FLOAT, LONG, POINTER, Element, Type, integer
from ctcc.loops.walk import Path, elements, parts
from ctcc.tuners.nests.values import BLOCK, Call, is_index

# malloc aligns to 16 bytes, and seldom puts two arrays a multiple of a page apart.
_ALIGNMENT, _BETWEEN_BLOCKS = 16, 208
Key = TypeVar("Key")


class Holds(IntEnum):
    """Later ones are written over earlier ones."""

    INTEGERS, FLOATS, INDICES, VALUE, POINTERS = range(5)


class Fill(NamedTuple):
    """Indices lie below `first`, and pointers go up from it by `rise`."""

    holds: Holds
    width: int
    start: int
    step: int
    cells: int
    first: int = 0
    rise: int = 0


@dataclass
class Memory:
    """Several calls' worth. Addresses count from its start."""

    length: int = 0
    slots: list[list[tuple[int, int]]] = field(default_factory=list)  # the kind and the value of each
    fills: list[Fill] = field(default_factory=list)

    def add(self, call: Call) -> None:
        layout = _Layout(call, self.length)
        self.length = layout.end
        self.fills = sorted([*self.fills, *layout.fills()], key=lambda each: each.holds)
        self.slots.append(
            [layout.slot(each.variable.type, each.variable.name) for each in call.problem.nest.inputs]
        )

    def numbers(self) -> list[int]:
        slots = [number for own in self.slots for slot in own for number in slot]
        heading = [self.length, len(self.slots), len(self.slots[0]) if self.slots else 0, len(self.fills)]
        return [*heading, *slots, *(int(number) for each in self.fills for number in each)]


@dataclass
class _Run:
    """Cells of one kind, from `low` up to `high`."""

    low: int
    high: int
    step: int

    def joined(self, other: _Run) -> _Run:
        step = gcd(self.step, other.step, self.low - other.low)
        return _Run(min(self.low, other.low), max(self.high, other.high), step)

    @property
    def count(self) -> int:
        return (self.high - self.low) // max(self.step, 1) + 1


class _Layout:
    def __init__(self, call: Call, start: int) -> None:
        self._call, self.end = call, start
        self._data: dict[tuple[Holds, int, int], _Run] = {}  # by kind, width and block
        self._tables: dict[int, _Run] = {}  # by block
        self._in_rows: dict[tuple[Holds, int, int], _Run] = {}  # by kind, width and the table's block
        for element, path in elements(call.problem.nest.body):
            self._note(element, path)
        self._lengths = [each for each in call.problem.guard.checks if isinstance(each, Uniform)]
        spans = [(x, x + cell.size) for x, cell in call.cells.items()]
        spans += [(run.low, run.high + key[1]) for key, run in self._data.items()]
        spans += [(run.low, run.high + 3 * POINTER.size) for run in self._tables.values()]
        pointers = [x.value for x in call.cells.values() if x.is_pointer]
        pointers += [
            call.values[x.variable.name] for x in call.problem.nest.inputs if x.variable.type == POINTER
        ]
        ends: dict[int, list[int]] = {}
        for low, high in (*spans, *((each, each) for each in pointers)):
            ends.setdefault(low // BLOCK, []).extend((low, high))
        self._shifts = {block: self._place(min(own), max(own)) for block, own in ends.items()}
        self._rows = {block: self._place_rows(block) for block in self._tables}

    def slot(self, kind: Type, name: str) -> tuple[int, int]:
        if kind.is_float:
            return 2 + (DOUBLE, FLOAT).index(kind), 0
        value = self._call.values[name]
        return (1, self._real(value)) if kind == POINTER else (0, _as_long(value))

    def fills(self) -> list[Fill]:
        found = [
            Fill(holds, width, self._real(run.low), run.step, run.count, self._call.length)
            for (holds, width, _), run in self._data.items()
        ]
        for (holds, width, block), run in self._in_rows.items():
            (first, pitch), table = self._rows[block], self._tables[block]
            step = gcd(run.step, pitch)
            cells = (run.high - run.low + pitch * (table.count - 1)) // step + 1
            found.append(Fill(holds, width, first + run.low, step, cells, self._call.length))
        for address, cell in self._call.cells.items():
            holds, value = (
                (Holds.POINTERS, self._pointer_at(address)) if cell.is_pointer else (Holds.VALUE, cell.value)
            )
            found.append(Fill(holds, cell.size, self._real(address), 0, 1, _as_long(value)))
        for block, table in self._tables.items():
            first, pitch = self._rows[block]
            found.append(
                Fill(
                    Holds.POINTERS, POINTER.size, self._real(table.low), table.step, table.count, first, pitch
                )
            )
        return [*found, *self._ends_of_rows()]

    def _ends_of_rows(self) -> list[Fill]:
        found = []
        for check in self._lengths:
            pointers = [each for each in parts(check.value) if isinstance(each, Element)]
            begin, *_, end = sorted(pointers, key=lambda each: each.offset.constant)
            if (block := self._call.base(begin) // BLOCK) in self._tables:
                table, (first, pitch) = self._tables[block], self._rows[block]
                start = self._real(table.low) + (end.offset - begin.offset).constant
                length = self._call.values[check.variable.name]
                found.append(
                    Fill(Holds.POINTERS, POINTER.size, start, table.step, table.count, first + length, pitch)
                )
        return found

    def _note(self, element: Element, path: Path) -> None:
        call, base, width = self._call, self._call.base(element), element.type.size
        holds = Holds.FLOATS if element.type.is_float else Holds.INTEGERS
        holds = Holds.INDICES if is_index(element, call.problem) else holds
        offsets = [call.at(element.offset) for _ in call.corners(path)]
        step = gcd(*(call.at(element.offset.coefficient(loop.counter)) for loop in path))
        run = _Run(min(offsets), max(offsets), step)
        if element.indirect:
            beyond = call.extremes(element.indirect, path)
            step = gcd(step, call.of(element.indirect, 1) - call.of(element.indirect, 0)) or width
            run = _Run(run.low + min(beyond), run.high + max(beyond), step)
        if element.row is None:
            _join(self._data, (holds, width, base // BLOCK), _Run(base + run.low, base + run.high, run.step))
        else:
            rows = [base + call.at(element.row) for _ in call.corners(path)]
            step = gcd(*(call.at(element.row.coefficient(loop.counter)) for loop in path))
            _join(self._tables, base // BLOCK, _Run(min(rows), max(rows), step))
            _join(self._in_rows, (holds, width, base // BLOCK), run)
        for part in parts(element.indirect) if element.indirect else ():
            if isinstance(part, Element):
                self._note(part, path)

    def _place(self, low: int, high: int) -> int:
        """What to add to an address between the two."""
        shift = _aligned(self.end + _BETWEEN_BLOCKS - low)
        self.end = _aligned(high + shift)
        return shift

    def _place_rows(self, block: int) -> tuple[int, int]:
        """The first row's pointer, and the distance to the next."""
        own = [(run.low, run.high + key[1]) for key, run in self._in_rows.items() if key[2] == block]
        low, high = min(0, *(each for each, _ in own)), max(each for _, each in own)
        steps = [run.step for key, run in self._in_rows.items() if key[2] == block]
        unit = lcm(_ALIGNMENT, *(each for each in steps if 0 < each < high - low))
        pitch = -(-(high - low + _ALIGNMENT) // unit) * unit
        return self._place(low, low + pitch * self._tables[block].count), pitch

    def _pointer_at(self, address: int) -> int:
        cell, table = self._call.cells[address], self._tables.get(address // BLOCK)
        if cell.after is not None:
            return self._pointer_at(cell.after) + cell.value - self._call.cells[cell.after].value
        if table and table.low <= address <= table.high and not (address - table.low) % max(table.step, 1):
            first, pitch = self._rows[address // BLOCK]
            return first + (address - table.low) // max(table.step, 1) * pitch
        return self._real(cell.value)

    def _real(self, address: int) -> int:
        return address + self._shifts[address // BLOCK]


def _join(runs: dict[Key, _Run], key: Key, run: _Run) -> None:
    runs[key] = runs[key].joined(run) if key in runs else run


def _as_long(value: int) -> int:
    return int(integer(LONG, value).value)


def _aligned(address: int) -> int:
    return -(-address // _ALIGNMENT) * _ALIGNMENT
