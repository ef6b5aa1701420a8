"""Ways to look through the IR and to rebuild it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from operator import is_not
from typing import Any, TypeVar

from msgspec.structs import replace

from ctcc.loops.ir import (
    SELECT,
    Affine,
    Assign,
    Block,
    Element,
    Expr,
    For,
    If,
    Load,
    Loop,
    Nest,
    Op,
    Origin,
    Statement,
    Var,
)
from ctcc.loops.polynomial import ZERO, Polynomial

Path = tuple[Loop, ...]  # the loops around a statement, outermost first
Node = TypeVar("Node", bound=Expr | Statement)
Found = TypeVar("Found")


def remembered(find: Callable[[Node], Found]) -> Callable[[Node], Found]:
    """For each node by itself, since equal ones may differ in their text or in the sign of a zero."""

    def recalled(node: Node) -> Found:
        known: dict[Any, Found] = node.__dict__
        if find not in known:
            known[find] = find(node)
        return known[find]

    return recalled


def operands(value: Expr) -> tuple[Expr, ...]:
    if isinstance(value, Op):
        return value.operands
    if isinstance(value, Load):
        return (value.address,)
    return (value.indirect,) if isinstance(value, Element) and value.indirect else ()


@remembered
def parts(value: Expr) -> tuple[Expr, ...]:
    return value, *chain.from_iterable(map(parts, reversed(operands(value))))


@remembered
def sure_parts(value: Expr) -> frozenset[Expr]:
    """Those that are evaluated whichever arms are chosen."""
    if isinstance(value, Op) and value.operator == SELECT:
        condition, then, otherwise = map(sure_parts, value.operands)
        return condition | (then & otherwise) | {value}
    return frozenset([value]).union(*map(sure_parts, operands(value)))


def blocks(statement: Statement) -> tuple[Block, ...]:
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    return () if isinstance(statement, Assign) else (statement.body,)


def with_blocks(statement: Statement, change: Callable[[Block], Block]) -> Statement:
    if isinstance(statement, If):
        return replace(statement, then=change(statement.then), otherwise=change(statement.otherwise))
    return statement if isinstance(statement, Assign) else replace(statement, body=change(statement.body))


def expressions(statement: Statement) -> tuple[Expr, ...]:
    """Its own, without those of the statements inside it."""
    if isinstance(statement, Assign):
        return statement.target, statement.value
    if isinstance(statement, For):
        return statement.start, statement.condition, *statement.steps, *statement.tested
    return (statement.condition,) if isinstance(statement, If) else ()


def placed(block: Block, path: Path = ()) -> Iterator[tuple[Statement, Path]]:
    """Every statement at any depth."""
    for statement in block:
        yield statement, path
        for inner in blocks(statement):
            yield from placed(inner, (*path, statement) if isinstance(statement, Loop) else path)


def statements(block: Block) -> Iterator[Statement]:
    return chain.from_iterable(map(_with_inner, block))


@remembered
def _with_inner(statement: Statement) -> tuple[Statement, ...]:
    return statement, *chain.from_iterable(map(statements, blocks(statement)))


def loops(block: Block) -> list[Loop]:
    return [statement for statement in statements(block) if isinstance(statement, Loop)]


def values(block: Block) -> Iterator[Expr]:
    """Every part of every expression, targets too."""
    return chain.from_iterable(map(_own_parts, statements(block)))


@remembered
def _own_parts(statement: Statement) -> tuple[Expr, ...]:
    return tuple(chain.from_iterable(map(parts, expressions(statement))))


def has_assumptions(block: Block) -> bool:
    return any(isinstance(each, If) and each.assumed for each in statements(block))


def elements(block: Block) -> list[tuple[Element, Path]]:
    return [
        (part, path) for each, path in placed(block) for part in _own_parts(each) if isinstance(part, Element)
    ]


def with_loops(block: Block, change: Callable[[Loop, Path], Block], path: Path = ()) -> Block:
    """With each loop changed, innermost first."""
    changed: list[Statement] = []
    for statement in block:
        inside = (*path, statement) if isinstance(statement, Loop) else path
        statement = with_blocks(statement, partial(with_loops, change=change, path=inside))
        changed += change(statement, path) if isinstance(statement, Loop) else (statement,)
    return tuple(changed)


def with_loop(nest: Nest, origin: Origin, change: Callable[[Loop, Path], Block]) -> Nest:
    """With each copy of that loop changed."""
    body = with_loops(nest.body, lambda loop, path: change(loop, path) if loop.origin == origin else (loop,))
    return replace(nest, body=body)


def direct_loops(block: Block) -> list[Loop]:
    return [each for each in block if isinstance(each, Loop)]


def written_arrays(block: Block) -> set[str]:
    return {each.array for each in targets(block) if isinstance(each, Element)}


def targets(block: Block) -> list[Expr]:
    return [statement.target for statement in statements(block) if isinstance(statement, Assign)]


def reads(statement: Statement) -> tuple[Expr, ...]:
    """The parts of its own expressions, without the target itself."""
    return _own_parts(statement)[isinstance(statement, Assign) :]


@remembered
def names_in(value: Expr) -> frozenset[str]:
    """Its variables, counters and parameters."""
    if isinstance(value, Var):
        return frozenset([value.name])
    if isinstance(value, Affine):
        return value.value.names
    own = value.offset.names | (value.row or ZERO).names if isinstance(value, Element) else frozenset()
    return own.union(*map(names_in, operands(value)))


def mentioned(block: Block) -> set[str]:
    """Every variable, counter and parameter in it."""
    found = {name for each in statements(block) for value in expressions(each) for name in names_in(value)}
    return found.union(*(loop.limit_names for loop in loops(block)))


def rebuilt(value: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """With `change` applied to each part, innermost first."""
    if isinstance(value, Op):
        inner = tuple([rebuilt(each, change) for each in value.operands])
        if any(map(is_not, inner, value.operands)):
            value = Op(value.type, value.operator, inner, value.function)
    elif isinstance(value, Load):
        value = Load(value.type, rebuilt(value.address, change), value.text)
    elif isinstance(value, Element) and value.indirect:
        value = replace(value, indirect=rebuilt(value.indirect, change))
    return change(value)


def assignment(target: Expr, value: Expr) -> Assign:
    assert isinstance(target, Var | Load | Element)
    return Assign(target, value)


def with_parts(block: Block, change: Callable[[Expr], Expr]) -> Block:
    def one(statement: Statement) -> Statement:
        if isinstance(statement, Assign):
            return assignment(rebuilt(statement.target, change), rebuilt(statement.value, change))
        if isinstance(statement, If):
            statement = replace(statement, condition=rebuilt(statement.condition, change))
        elif isinstance(statement, For):
            statement = _for_with_parts(statement, change)
        elif isinstance(statement, Loop):
            bounds = [change(Affine(each)) for each in (statement.start, statement.stop, *statement.known)]
            assert all(isinstance(each, Affine) for each in bounds)
            start, stop, *known = (each.value for each in bounds if isinstance(each, Affine))
            statement = replace(statement, start=start, stop=stop, known=tuple(known))
        return with_blocks(statement, lambda inner: with_parts(inner, change))

    return tuple(map(one, block))


def _for_with_parts(loop: For, change: Callable[[Expr], Expr]) -> For:
    condition, final = rebuilt(loop.condition, change), loop.final and change(loop.final)
    assert isinstance(condition, Op) and (final is None or isinstance(final, Var))
    steps, tested = (tuple(rebuilt(each, change) for each in group) for group in (loop.steps, loop.tested))
    return replace(
        loop, start=rebuilt(loop.start, change), condition=condition, final=final, steps=steps, tested=tested
    )


def replaced(block: Block, replacements: Mapping[Expr, Expr]) -> Block:
    """For variables and elements."""
    return with_parts(block, lambda part: part if isinstance(part, Op) else replacements.get(part, part))


def substitution(name: str, value: Polynomial) -> Callable[[Expr], Expr]:
    """A change that puts `value` in the place of a counter."""

    def change(part: Expr) -> Expr:
        if not isinstance(part, Affine | Element) or name not in names_in(part):
            return part
        if isinstance(part, Affine):
            return Affine(part.value.substituted(name, value), part.type)
        row = None if part.row is None else part.row.substituted(name, value)
        subscripts = tuple([each.substituted(name, value) for each in part.subscripts])
        offset = part.offset.substituted(name, value)
        return replace(part, offset=offset, row=row, subscripts=subscripts)

    return change


def substituted(block: Block, name: str, value: Polynomial) -> Block:
    return with_parts(block, substitution(name, value))
