"""The loops that can be jammed, as plain values."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

LOCATIONS = ("[]", "->", ".", "*x")
CONDITIONS = ("?", "&&", "||")  # Only the first operand is sure to be evaluated.


class Unjammable(Exception):
    """The loop is outside what can be proved."""


def require(condition: object) -> None:
    if not condition:
        raise Unjammable


class Expression(NamedTuple):
    """`kind` is an operator, "name", "number", "cast", "call", "size" or "first lane".

    `form` has {} for each operand.
    """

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

    def rises_with(self, name: "Expression") -> bool:
        """Whether it is the name, plus or minus terms without it."""
        if self.kind not in ("+", "-", "cast") or (self.kind == "-" and self.operands[1].uses(name)):
            return self == name
        terms = [term for term in self.operands if term.uses(name)]
        return len(terms) == 1 and terms[0].rises_with(name)

    def replaced(self, replacements: Mapping["Expression", "Expression"]) -> "Expression":
        operands = tuple(operand.replaced(replacements) for operand in self.operands)
        return replacements.get(self) or self._replace(operands=operands)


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
