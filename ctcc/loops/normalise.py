"""Turns a nest as it was read into counted loops over elements of arrays, with the guard that makes it so."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from ctcc.loops import polyhedra
from ctcc.loops.addresses import Addresses, Array, NotAffine, split_constant
from ctcc.loops.build import Build
from ctcc.loops.edges import EdgeTests, edge_width
from ctcc.loops.guard import Guard
from ctcc.loops.ir import (
    POINTER,
    SELECT,
    Affine,
    Assign,
    Block,
    Const,
    Element,
    Expr,
    For,
    If,
    Load,
    Loop,
    Nest,
    Op,
    Refusal,
    Statement,
    Type,
    Var,
    binary,
    can_raise,
)
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.scalars import assigned, without_dead_assignments
from ctcc.loops.walk import Path, assignment, expressions, parts, rebuilt, replaced, sure_parts, targets

_MOST_PARTS = 120
_PAGE = 4096
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


def normalise(nest: Nest, guard: Guard, build: Build, peels: bool = False) -> tuple[Nest, dict[str, Array]]:
    normaliser = _Normaliser(nest, guard, build, peels)
    body = normaliser.block(nest.body, {}, is_sure=True)
    if peels and not normaliser.has_settled_any:
        raise Refusal("peeling settles none of its tests")
    normaliser.check_risks()
    return replace(nest, body=without_dead_assignments(body, nest.outputs)), normaliser.addresses.arrays


class _Normaliser:
    def __init__(self, nest: Nest, guard: Guard, build: Build, peels: bool) -> None:
        self._peels, self.has_settled_any = peels, False
        self._edge_tests: EdgeTests | None = None
        self.addresses = Addresses(nest, guard, build.wraps)
        self._guard, self._build = guard, build
        self._stored = {each.type for each in targets(nest.body) if isinstance(each, Load)}
        self._sure: dict[Path, set[Expr]] = {}  # what each iteration of a loop is sure to evaluate
        self._optional: set[str] = set()
        self._first_store: dict[Type, int] = {}  # how many risks come before it in the text

    def block(self, block: Block, known: dict[Var, Expr], is_sure: bool) -> Block:
        """`known` has the integers and pointers whose values follow from the counters."""
        result: list[Statement] = []
        for statement in block:
            if self._edge_tests:
                statement = self._edge_tests.settled(statement, partial(_resolved, known=known))
            if isinstance(statement, For):
                result += self._loop(statement, known)
            elif isinstance(statement, If) and statement.assumed:
                self._assume(_resolved(statement.condition, known), statement.assumed, is_sure)
            elif isinstance(statement, If) and isinstance(statement.condition, Const):
                result += self.block(
                    statement.then if statement.condition.value else statement.otherwise, known, is_sure
                )
            elif isinstance(statement, If):
                condition = self._value(statement.condition, known, is_sure)
                if is_sure:
                    self._note_common(statement)
                arms = [self.block(arm, dict(known), False) for arm in (statement.then, statement.otherwise)]
                result.append(_branch(condition, *arms))
                _forget(known, (statement,))
            else:
                assert isinstance(statement, Assign)
                result.append(self._assignment(statement, known, is_sure))
        return tuple(result)

    def _assume(self, holds: Expr, reason: str, is_sure: bool) -> None:
        if not self.addresses.is_steady(holds):
            raise Refusal(reason)
        if is_sure:
            self._note_sure(holds)
        self._guard.require(self.addresses.exact(holds) - 1, reason)

    def _assignment(self, statement: Assign, known: dict[Var, Expr], is_sure: bool) -> Assign:
        target, value = statement.target, self._value(statement.value, known, is_sure)
        if isinstance(target, Var):
            resolved = _resolved(statement.value, known)
            known.pop(target, None)
            if self.addresses.is_index(resolved) and len(parts(resolved)) <= _MOST_PARTS:
                known[target] = resolved
            return Assign(target, value)
        element = self._value(target, known, is_sure)
        assert isinstance(element, Element)
        if element.type == POINTER:
            raise Refusal(f"`{element.text}` stores a pointer")
        self._first_store.setdefault(element.type, len(self.addresses.risks))
        return Assign(element, value)

    def _value(self, value: Expr, known: dict[Var, Expr], is_sure: bool) -> Expr:
        if is_sure:
            self._note_sure(_resolved(value, known))
        return self._converted(value, known)

    def _converted(self, value: Expr, known: dict[Var, Expr]) -> Expr:
        if isinstance(value, Load):
            return self.addresses.element(replace(value, address=_resolved(value.address, known)))
        if isinstance(value, Op):
            return replace(value, operands=tuple(self._converted(each, known) for each in value.operands))
        return self.addresses.leaf(value) if isinstance(value, Var) else value

    def _note_sure(self, value: Expr) -> None:
        self._sure.setdefault(self.addresses.path, set()).update(sure_parts(value))

    def _note_common(self, branch: If) -> None:
        """What both arms evaluate, and neither can change."""

        def evaluated(arm: Block) -> set[Expr]:
            found = (each for statement in arm for each in expressions(statement))
            return {part for each in found for part in sure_parts(each) if self.addresses.is_steady(part)}

        for value in evaluated(branch.then) & evaluated(branch.otherwise):
            self._note_sure(value)

    def _loop(self, source: For, known: dict[Var, Expr]) -> list[Statement]:
        addresses, outer = self.addresses, self.addresses.path
        first = _resolved(source.start, known)
        _forget(known, source.body)
        test = _resolved(source.condition, known)
        tested, steps = (
            [_resolved(each, known) for each in group] for group in (source.tested, source.steps)
        )
        self._note_sure(first)
        self._note_sure(test)
        try:
            start, stop = self._limits(source, first, addresses.with_uniform_lengths(test), tested)
        except NotAffine:
            raise Refusal(f"the limits of {source.origin} are not linear in the counters") from None
        loop = Loop(source.origin, source.counter.name, start, stop, ())
        if any(limit.coefficient(each.counter).names for limit in (start, stop) for each in outer):
            raise Refusal(f"the limits of {source.origin} multiply a counter by a variable")
        addresses.path = (*outer, loop)
        self._optional |= {loop.counter} if source.is_optional else set()
        is_optional = addresses.path[0].counter in self._optional
        for condition in () if is_optional else polyhedra.when_reached(addresses.path):
            self._guard.require(condition, f"{source.origin} never runs")
        for step in steps:
            self._note_sure(step)
            try:
                addresses.congruent(step)
            except NotAffine:
                raise Refusal(f"a step of {source.origin} is worked out inside the nest") from None
        if self._peels and polyhedra.is_rectangular(addresses.path) and (width := edge_width(source)):
            result = self._peeled(source, loop, width, known)
        else:
            result = [replace(loop, body=self.block(source.body, dict(known), is_sure=True))]
        addresses.path = outer
        del addresses.counters[source.counter]
        if source.final:
            known.pop(source.final, None)
            ends = [Affine(each * source.step, source.final.type) for each in (stop, start)]
            has_run = binary("<", Affine(start), Affine(stop))
            result.append(Assign(source.final, Op(source.final.type, SELECT, (has_run, *ends))))
        return result

    def _peeled(self, source: For, loop: Loop, width: int, known: dict[Var, Expr]) -> list[Statement]:
        addresses, outer = self.addresses, self.addresses.path[:-1]
        spare = loop.stop - loop.start - 2 * width - 1
        self._guard.require(spare, f"{source.origin} has only edges")

        def part(counter: Var, path: Path) -> tuple[Block, bool]:
            addresses.path, self._edge_tests = (
                path,
                (tests := EdgeTests(addresses, self._guard, counter, spare)),
            )
            block = self.block(replaced(source.body, {source.counter: counter}), dict(known), is_sure=True)
            self._edge_tests = None
            return block, tests.has_settled_any

        def edge(first: Polynomial) -> Iterator[Statement]:
            for place in range(width):
                counter = Var(source.counter.type, f"{loop.counter}_edge{len(addresses.peeled)}")
                addresses.counters[counter] = (first + place) * source.step
                addresses.peeled.add(counter)
                yield from part(counter, outer)[0]

        head, inside = list(edge(loop.start)), replace(loop, start=loop.start + width, stop=loop.stop - width)
        body, has_settled_any = part(source.counter, (*outer, inside))
        self.has_settled_any |= has_settled_any
        return [*head, replace(inside, body=body), *edge(inside.stop)]

    def _limits(
        self, source: For, first: Expr, test: Expr, tested: list[Expr]
    ) -> tuple[Polynomial, Polynomial]:
        """A loop that counts down is counted by its counter's negative."""
        assert isinstance(test, Op)
        addresses, name, kind = self.addresses, source.counter.name, source.counter.type
        start = addresses.exact(first) * source.step
        addresses.loop_names.add(name)
        addresses.counters[source.counter] = counter = Polynomial.of(name) * source.step
        addresses.ranges = [] if addresses.cannot_wrap(kind) else [(counter, kind)]
        left, right, *_ = map(addresses.exact, (*test.operands, *tested))
        ranges, addresses.ranges = addresses.ranges, None
        excess, operator = left - right, test.operator
        if excess.coefficient(name) == Polynomial.of(-1):
            excess, operator = -excess, _MIRRORED[operator]
        if excess.coefficient(name) != Polynomial.of(1) or operator[0] == ">":
            raise Refusal(f"the test of {source.origin} does not bound its counter")
        stop = -excess + name + (operator == "<=")
        if operator == "!=":
            self._guard.require(
                self._guard.least(stop - start, addresses.path), f"{source.origin} never ends"
            )
        for value, value_type in ranges:
            for end in (start, stop):
                addresses.require_within(value.substituted(name, end), value_type)
        return start, stop

    def check_risks(self) -> None:
        """The guard may read and divide only as the nest itself is sure to."""
        changing = [kind for kind in self._stored if self._may_change_indices(kind)]
        first_change = min((self._first_store[kind] for kind in changing), default=None)
        seen: set[Expr] = set()
        for position, (value, path, is_repeated) in enumerate(self.addresses.risks):
            risky = [part for part in parts(value) if self._can_fault(part)]
            sure = set().union(*(self._sure.get(path[:depth], ()) for depth in range(len(path) + 1)))
            quoted = next((f"`{part.text}`" for part in risky if isinstance(part, Load)), "a division")
            if value not in sure and not all(part in sure or _lies_between(part, sure) for part in risky):
                raise Refusal(f"{quoted} gives an address, and is evaluated only under a condition")
            # Until its addresses are known to lie apart, a store might have changed what leads here.
            is_later = is_repeated or position >= (first_change or 0) or not polyhedra.is_rectangular(path)
            if risky and first_change is not None and is_later and value not in seen:
                raise Refusal(f"a store might change what leads to {quoted}")
            seen.add(value)

    def _can_fault(self, part: Expr) -> bool:
        return not self.addresses.is_in_object(part) if isinstance(part, Load) else can_raise(part)

    def _may_change_indices(self, stored: Type) -> bool:
        fixed = self.addresses.fixed_types
        if self._build.aliases_freely or stored.size == 1:
            return bool(fixed)
        return not stored.is_float and any(each != POINTER and each.size == stored.size for each in fixed)


def _lies_between(value: Expr, sure: set[Expr]) -> bool:
    """Whether it reads a member between two that are sure to be read, and so from one of their pages."""
    if not isinstance(value, Load):
        return False
    base, own = split_constant(value.address)
    places = (split_constant(each.address) for each in sure if isinstance(each, Load))
    near = [offset for other, offset in places if other == base and abs(offset - own) < _PAGE // 2]
    return bool(near) and min(near) <= own <= max(near) - value.type.size


def _resolved(value: Expr, known: dict[Var, Expr]) -> Expr:
    return rebuilt(value, lambda part: known.get(part, part) if isinstance(part, Var) else part)


def _forget(known: dict[Var, Expr], block: Block) -> None:
    for variable in assigned(block):
        known.pop(variable, None)


def _branch(condition: Expr, then: Block, otherwise: Block) -> Statement:
    """A choice of value, where both arms assign one thing."""
    match then, otherwise:
        case (Assign(first, one),), (Assign(second, other),) if first == second:
            return assignment(first, Op(first.type, SELECT, (condition, one, other)))
    return If(condition, then, otherwise)
