"""The parts of a loop's head, and what its text says of its length."""

from __future__ import annotations

from msgspec import Struct

from ctcc.loops.ir import Refusal
from ctcc.loops.read.syntax import Node

RANGE_LOOP = "CXX_FOR_RANGE_STMT"
LOOPS = ("FOR_STMT", "WHILE_STMT", RANGE_LOOP)


class Head(Struct, frozen=True):
    """A loop with no test in its head may have `if (test) break;` in its body, after `before_test`."""

    starts: list[Node]
    test: Node
    steps: list[Node]
    body: list[Node]
    before_test: list[Node] | None = None

    def first_value(self, side: Node) -> str | None:
        """As text that can stand before the loop, without any `++` or `--`."""
        side = side.bare.children[0].bare if side.bare.operator in ("++", "--") else side.bare
        given = {name: value for each in self.starts if (found := started(each)) for name, value in [found]}
        if side.kind == "DECL_REF_EXPR" and side.referenced in given:
            side = given[side.referenced]
        elif side.kind == "BINARY_OPERATOR" and side.operator in ("+", "-") and side.type.kind != "POINTER":
            left, right = map(self.first_value, side.children)
            return left and right and f"({left}) {side.operator} ({right})"
        parts = list(side.descendants())
        is_changed = any(node.kind == "DECL_REF_EXPR" and node.referenced in given for node in parts)
        has_effect = any(node.operator in ("++", "--", "=") for node in parts)
        side = side.children[0] if side.kind == "INIT_LIST_EXPR" and side.children else side
        if side.kind == "INIT_LIST_EXPR" or is_changed or has_effect or len(given) < len(self.starts):
            return None
        return f"({side.text}).base()" if side.bare.type.is_iterator else side.text

    def limits(self) -> tuple[str, str] | None:
        """Two values at least as far apart as the loop is long, give or take two."""
        test = self.test.bare
        if self.before_test is not None:
            test = test.children[0].bare if test.operator == "!" else self.test.parent or test
        while test.operator == "&&":
            test = test.children[0].bare
        if test.operator == "--" or (test.kind == "DECL_REF_EXPR" and self._counts_down(test)):
            return None if (high := self.first_value(test)) is None else ("0", high)
        if test.operator not in ("<", "<=", ">", ">=", "!=") or self.before_test is not None:
            return None
        left, right = map(self.first_value, test.children)
        if left is None or right is None:
            return None
        is_falling = test.operator[0] == ">" or (
            test.operator == "!=" and self._counts_down(test.children[0].bare)
        )
        return (right, left) if is_falling else (left, right)

    def _counts_down(self, side: Node) -> bool:
        changes = (node for each in (side, *self.steps, *self.body) for node in each.descendants())
        return any(
            node.operator in ("--", "-=") and (node is side or node.children[0].bare.text == side.text)
            for node in changes
        )


def head_of(loop: Node) -> Head:
    *given, body = loop.children
    statements = body.children if body.kind == "COMPOUND_STMT" else [body]
    parts: list[list[Node]] = [[], [], []]
    for node in given:
        place = 1 if loop.kind == "WHILE_STMT" else loop.unit.text_of(loop.span[0], node.span[0]).count(";")
        parts[min(place, 2)] += _listed(node) if place != 1 else [node]
    starts, tests, steps = parts
    if len(tests) > 1:
        raise Refusal("its test declares a variable")
    if tests and tests[0].bare.text not in ("1", "true"):
        return Head(starts, tests[0], steps, statements)
    for place, node in enumerate(statements):
        if (
            node.kind == "IF_STMT"
            and len(node.children) == 2
            and node.children[1].text.strip("{ ;}") == "break"
        ):
            return Head(starts, node.children[0], steps, statements[place + 1 :], statements[:place])
    raise Refusal("it has no test of its end")


def started(node: Node) -> tuple[Node, Node] | None:
    """The variable that a start sets, and to what."""
    if node.kind == "VAR_DECL":
        return None if (given := node.initialiser) is None else (node, given)
    if node.operator == "=" and node.children[0].bare.kind == "DECL_REF_EXPR":
        return node.children[0].bare.referenced, node.children[1]
    return None


def unit_step(node: Node) -> tuple[Node, int] | None:
    """The name that a step changes by one, and in which direction."""
    name = node.children[0].bare if node.children else node
    by_one = node.operator in ("+=", "-=") and node.children[1].bare.text == "1"
    if name.kind == "DECL_REF_EXPR" and (by_one or node.operator in ("++", "--")):
        return name, 1 if node.operator[0] == "+" else -1
    return None


def _listed(node: Node) -> list[Node]:
    if node.kind == "DECL_STMT":
        return node.children
    return [each for child in node.children for each in _listed(child)] if node.operator == "," else [node]
