"""The loops that can be jammed, as plain values."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

LOCATIONS = ("[]", "->", ".", "*x")


class Unjammable(Exception):
    """The loop is outside what can be proved."""


def require(condition: object) -> None:
    if not condition:
        raise Unjammable


class Expression(NamedTuple):
    """`kind` is an operator, "name", "number", "cast", "call" or "size". `form` has {} for each operand."""

    kind: str
    form: str
    operands: tuple["Expression", ...] = ()

    def text(self, replacements: Mapping["Expression", str] = {}) -> str:
        return replacements.get(self) or self.form.format(
            *(each.text(replacements) for each in self.operands)
        )

    def parts(self) -> Iterator["Expression"]:
        """Every subexpression, operands first."""
        for operand in self.operands:
            yield from operand.parts()
        yield self

    def uses(self, *names: "Expression") -> bool:
        return any(part in names for part in self.parts())


def cast(type_name: str, value: Expression) -> Expression:
    return Expression("cast", f"(({type_name})({{}}))", (value,))


class Declaration(NamedTuple):
    offset: int
    name: Expression
    type_name: str
    value: Expression | None


class Assignment(NamedTuple):
    offset: int
    target: Expression
    operator: str
    value: Expression


class Branch(NamedTuple):
    offset: int
    condition: Expression
    then: tuple["Statement", ...]
    otherwise: tuple["Statement", ...]


class Loop(NamedTuple):
    """`type_name` is empty if the counter is declared elsewhere. The header ends at `body_offset`."""

    offset: int
    body_offset: int
    counter: Expression
    type_name: str
    start: Expression
    comparison: str
    bound: Expression
    body: tuple["Statement", ...]

    @property
    def sign(self) -> str:
        return "+" if "<" in self.comparison else "-"

    @property
    def innermost(self) -> bool:
        return not any(isinstance(statement, Loop) for statement in self.body)


Statement = Declaration | Assignment | Branch | Loop
