"""Reads integers as polynomials and addresses as elements, under conditions that the guard tests."""

from __future__ import annotations

import re
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.guard import Define, Guard, Uniform
from ctcc.loops.ir import (
    CAST,
    COUNT,
    LONG,
    MEMBER_ARRAY,
    NEGATE,
    POINTER,
    Affine,
    Const,
    Element,
    Expr,
    Load,
    Nest,
    Op,
    Refusal,
    Type,
    Var,
    binary,
    can_raise,
    cast,
    integer,
)
from ctcc.loops.polyhedra import is_rectangular
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.scalars import assigned
from ctcc.loops.walk import Path, names_in, operands, parts, rebuilt, substitution

_HIGHEST_DEGREE = 5


class NotAffine(Exception):
    pass


class Array(Struct, frozen=True):
    """`base` is a pointer variable, and `root` the one that it was derived from.

    A fixed array supplies indices, limits or pointers, so it must not change while the nest runs.
    """

    base: str
    root: str
    is_fixed: bool = False


class Addresses:
    """Takes expressions in which each variable with a known value has been replaced by it."""

    def __init__(self, nest: Nest, guard: Guard, wraps: bool) -> None:
        self.arrays: dict[str, Array] = {}
        self.counters: dict[Var, Polynomial] = {}
        self.path: Path = ()
        self.loop_names: set[str] = set()
        self.peeled: set[Var] = set()  # the counters that stand for one iteration
        # What the guard evaluates, although it could fault; and whether for many iterations.
        self.risks: list[tuple[Expr, Path, bool]] = []
        self.fixed_types: set[Type] = set()
        self.ranges: list[tuple[Polynomial, Type]] | None = None  # set while a loop's own test is read
        self._guard, self._wraps = guard, wraps
        self._steady = {each.variable for each in nest.inputs} - assigned(nest.body)
        self._objects = {each.variable.name for each in nest.inputs if each.is_object}
        self._roots: dict[str, str] = {}
        self._defined: dict[Expr, Var] = {}

    def is_steady(self, value: Expr) -> bool:
        """Whether it has one value throughout the nest, if the memory that it reads is fixed."""
        return all(part in self._steady for part in parts(value) if isinstance(part, Var))

    def is_index(self, value: Expr) -> bool:
        """Whether it follows from counters, steady variables and memory, with no floating-point step."""
        return not any(
            part.type.is_float
            or (isinstance(part, Var) and part not in self._steady and part not in self.counters)
            for part in parts(value)
        )

    def leaf(self, variable: Var) -> Expr:
        if variable in self.counters:
            return Affine(self.counters[variable], variable.type)
        is_parameter = variable in self._steady and variable.type.kind in ("signed", "unsigned")
        return Affine(Polynomial.of(variable.name), variable.type) if is_parameter else variable

    def exact(self, value: Expr) -> Polynomial:
        """Equal to it."""
        if isinstance(value, Const):
            return Polynomial.of(int(value.value))
        if (
            isinstance(value, Op)
            and self.cannot_wrap(value.type)
            and not _is_distance(value)
            and value.operator in ("+", "-", "*", NEGATE)
        ):
            return self._combined(value, [self.exact(each) for each in value.operands])
        if (
            _is_widening(value)
            and isinstance(value, Op)
            and value.type.limits[0] <= value.operands[0].type.limits[0]
        ):
            return self.exact(value.operands[0])
        result = self.congruent(value)
        is_plain = isinstance(value, Var) or value in self._defined
        if not is_plain or (value.type == Type("unsigned", 8) and value not in self.counters):
            self.require_within(result, value.type)
        return result

    def congruent(self, value: Expr) -> Polynomial:
        """Equal to it but for a multiple of the size of its type's range."""
        if value.type.is_float or value.type == POINTER or not self.is_index(value):
            raise NotAffine
        if isinstance(value, Const):
            return Polynomial.of(int(integer(Type("signed", value.type.size), int(value.value)).value))
        if isinstance(value, Var):
            return self.counters[value] if value in self.counters else Polynomial.of(value.name)
        if isinstance(value, Op) and (known := self._count_or_distance(value)) is not None:
            return known
        if isinstance(value, Op) and all(each.type != POINTER for each in value.operands):
            if value.operator == CAST:
                return (self.exact if _is_widening(value) else self.congruent)(value.operands[0])
            if value.operator in ("+", "-", "*", NEGATE):
                return self._combined(value, [self.congruent(each) for each in value.operands])
            if (
                value.operator == "<<"
                and isinstance(shift := value.operands[1], Const)
                and 0 <= shift.value < 31
            ):
                return self.congruent(value.operands[0]) * (1 << int(shift.value))
        return Polynomial.of(self._define(value).name) if self.is_steady(value) else self._quotient(value)

    def _quotient(self, value: Expr) -> Polynomial:
        """As for `i / 2`, where i goes up by two."""
        match value:
            case Op(_, "/" | ">>" as operator, (dividend, Const(_, int(by)))) if (
                0 < by < 32 and self.ranges is None
            ):
                divisor, whole = by if operator == "/" else 1 << by, self.exact(dividend)
                if (quotient := (whole - whole.constant).divided(divisor)) is not None:
                    if operator == "/" and whole.constant % divisor:
                        self._guard.require(
                            self._guard.least(whole, self.path), "it divides a negative index"
                        )
                    return quotient + whole.constant // divisor
        raise NotAffine

    def _count_or_distance(self, value: Op) -> Polynomial | None:
        first, last = value.operands[0], value.operands[-1]
        if value.function == COUNT:
            count = self.exact(value.operands[1])
            self._guard.require(self._guard.least(count, self.path), "a loop in it never runs")
            return count
        if (
            value.operator == "/"
            and isinstance(first, Op)
            and first.function == COUNT
            and isinstance(last, Const)
        ):
            count = self.congruent(first)
            whole = (count - count.constant).divided(int(last.value))
            return None if whole is None else whole + count.constant // int(last.value)
        if not _is_distance(value):
            return None
        (one, ahead, indirect), (other, behind, also) = (
            self._split(operands(each)[0], "") for each in (first, last)
        )
        between = binary("-", cast(LONG, one), cast(LONG, other))
        if indirect or also or not (one == other or self.is_steady(between)):
            raise NotAffine
        return ahead - behind + (0 if one == other else self._define(between).name)

    def with_uniform_lengths(self, value: Expr) -> Expr:
        """With the first row's length in place of each row's, on condition that all are alike."""
        if not isinstance(value, Op):
            return value
        ends = [operands(each)[0] for each in value.operands] if _is_distance(value) else []
        is_length = bool(ends) and all(isinstance(each, Load) for each in ends) and self.is_index(value)
        if not (is_length and is_rectangular(self.path)) or self.is_steady(value):
            return replace(value, operands=tuple(map(self.with_uniform_lengths, value.operands)))
        self.risks.append((value, self.path, True))
        first = fixed = self._fixed_value(value)
        if any(isinstance(part, Element) and part.row is not None for part in parts(fixed)):
            raise NotAffine
        path = tuple(loop for loop in self.path if loop.counter in names_in(fixed))
        for loop in path:
            first = rebuilt(first, substitution(loop.counter, loop.start))
        length = Var(LONG, f"length_{len(self._guard.checks)}_each")
        self._guard.checks += [Define(length, first), Uniform(length, fixed, path)]
        self._steady.add(length)
        return length

    def cannot_wrap(self, kind: Type) -> bool:
        """In a well-defined program."""
        return kind.kind == "signed" and kind.size >= 4 and not self._wraps

    def require_within(self, value: Polynomial, kind: Type) -> None:
        if self.ranges is not None:
            self.ranges.append((value, kind))
            return
        least, greatest = kind.limits
        reason = "an index or a counter wraps around"
        # The limit on parameters keeps every value within a long.
        if kind != LONG:
            self._guard.require(self._guard.least(value, self.path) - least, reason)
        if kind.size < 8:
            self._guard.require(-self._guard.greatest(value, self.path) + greatest, reason)

    def element(self, load: Load, is_fixed: bool = False) -> Element:
        pointer, offset, indirect = self._split(load.address, load.text)
        row = None
        if not self.is_steady(pointer):
            if not isinstance(pointer, Load):
                raise Refusal(f"the pointer in `{load.text}` changes inside the loop")
            table = self.element(pointer, is_fixed=True)
            is_strided = any(table.offset.coefficient(loop.counter).names for loop in self.path)
            if table.row is not None or table.indirect or is_strided or indirect:
                raise Refusal(f"`{load.text}` is reached through more than a table of rows")
            self.risks.append((pointer, self.path, True))
            base, row = self.arrays[table.array].base, table.offset
        else:
            base = pointer.name if isinstance(pointer, Var) else self._define(pointer).name
        if indirect:
            if is_fixed:
                raise Refusal(f"`{load.text}` is an index that depends on another")
            self.risks.append((load.address, self.path, True))
        name = base + "_rows" * (row is not None) + "_fixed" * is_fixed
        self.arrays[name] = Array(base, self._roots.get(base, base), is_fixed)
        self.fixed_types |= {load.type} if is_fixed else set()
        is_peeled = not self.peeled.isdisjoint(parts(load))
        return Element(
            load.type, name, offset, load.text, row, indirect, (), self.is_in_object(load), is_peeled
        )

    def is_in_object(self, load: Load) -> bool:
        """Whether it reads a variable, or a member of one or of `this`."""
        address, _ = split_constant(load.address)
        return isinstance(address, Var) and address.name in self._objects

    def _split(self, address: Expr, text: str) -> tuple[Expr, Polynomial, Expr | None]:
        """The pointer, the affine offset, and the rest of the offset."""
        if isinstance(address, Op) and address.operator == MEMBER_ARRAY and not self.is_steady(address):
            return self._split(address.operands[0], text)
        if not (isinstance(address, Op) and address.operator == "+"):
            return address, ZERO, None
        pointer, offset, indirect = self._split(address.operands[0], text)
        affine, rest = self._separated(address.operands[1], text)
        return pointer, offset + affine, _sum(indirect, rest)

    def _separated(self, value: Expr, text: str) -> tuple[Polynomial, Expr | None]:
        """An offset's affine part and its rest, so that `x[3 * j + 1]` lies beside `x[3 * j]`."""
        with suppress(NotAffine):
            return self.congruent(value) if value.type.size == 8 else self.exact(value), None
        if not self.is_index(value) or any(map(can_raise, parts(value))):
            raise Refusal(f"the index of `{text}` is worked out inside the loop")
        if (
            isinstance(value, Op)
            and (value.type.size == 8 or self.cannot_wrap(value.type))
            and not _is_distance(value)
        ):
            if _is_widening(value) or (
                value.operator == CAST and value.operands[0].type.size == value.type.size == 8
            ):
                return self._separated(value.operands[0], text)
            if value.operator == "+":
                (one, rest), (other, more) = (self._separated(each, text) for each in value.operands)
                return one + other, _sum(rest, more)
            for scaled, factor in (value.operands, value.operands[::-1]) if value.operator == "*" else ():
                if self.is_steady(factor):
                    (affine, rest), (times, _) = self._separated(scaled, text), self._separated(factor, text)
                    if (affine * times).degree <= _HIGHEST_DEGREE:
                        return affine * times, rest and binary("*", rest, Affine(times))
        return ZERO, cast(LONG, self._fixed_value(value))

    def _fixed_value(self, value: Expr) -> Expr:
        if isinstance(value, Load):
            return self.element(value, is_fixed=True)
        if isinstance(value, Op):
            return Op(value.type, value.operator, tuple(map(self._fixed_value, value.operands)))
        return self.leaf(value) if isinstance(value, Var) else value

    def _define(self, value: Expr) -> Var:
        if not self.is_index(value):
            raise Refusal("a pointer is chosen by floating-point values")
        self.risks.append((value, self.path, False))
        if value not in self._defined:
            # These conditions have no counter, and must hold before the definition is worked out.
            waiting, self.ranges = self.ranges, None
            fixed, self.ranges = self._fixed_value(value), waiting
            is_pointer = value.type == POINTER
            words = re.findall("[A-Za-z][A-Za-z0-9]*", value.text) if isinstance(value, Load) else []
            name = f"{words[-1] if words else 'array' if is_pointer else 'size'}_{len(self._defined) + 1}"
            self._defined[value] = variable = Var(POINTER if is_pointer else LONG, name)
            self._guard.checks.append(Define(variable, cast(variable.type, fixed)))
            if isinstance(value, Op) and value.operator == MEMBER_ARRAY:
                self._roots[name] = self._root_of(value.operands[0])
        return self._defined[value]

    def _root_of(self, address: Expr) -> str:
        while isinstance(address, Op) and address.operator in ("+", MEMBER_ARRAY):
            address = address.operands[0]
        known = self._defined.get(address, address)
        return known.name if isinstance(known, Var) else ""

    def _combined(self, value: Op, sides: list[Polynomial]) -> Polynomial:
        if value.operator == NEGATE:
            return -sides[0]
        left, right = sides
        result = (
            left * right if value.operator == "*" else left + right if value.operator == "+" else left - right
        )
        if result.degree > _HIGHEST_DEGREE or not result.is_affine_in(self.loop_names):
            raise NotAffine
        return result


def split_constant(address: Expr) -> tuple[Expr, int]:
    offset = 0
    while (
        isinstance(address, Op) and address.operator == "+" and isinstance(last := address.operands[1], Const)
    ):
        address, offset = address.operands[0], offset + int(last.value)
    return address, offset


def _sum(one: Expr | None, other: Expr | None) -> Expr | None:
    return binary("+", one, other) if one and other else one or other


def _is_widening(value: Expr) -> bool:
    return isinstance(value, Op) and value.operator == CAST and value.type.size > value.operands[0].type.size


def _is_distance(value: Op) -> bool:
    """Between two pointers, in bytes."""
    sides = (
        isinstance(each, Op) and each.operator == CAST and each.operands[0].type == POINTER
        for each in value.operands
    )
    return value.operator == "-" and all(sides)
