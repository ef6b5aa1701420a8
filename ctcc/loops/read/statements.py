"""Reads a `for` statement into a Nest. What is not on these lists is a Refusal."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from ctcc.loops.ir import (
    INT,
    POINTER,
    Assign,
    Block,
    Const,
    Expr,
    For,
    If,
    Nest,
    Op,
    Origin,
    Refusal,
    Statement,
    Type,
    Var,
    binary,
    cast,
    integer,
    is_true,
)
from ctcc.loops.read.expressions import Expressions, Meaning, branches, copied_from, does_nothing
from ctcc.loops.read.function import Function
from ctcc.loops.read.places import Local, Memory, Place, moved, scalar_fields
from ctcc.loops.read.syntax import Node
from ctcc.loops.read.variables import Variables
from ctcc.loops.scalars import assigned, exposed
from ctcc.loops.walk import statements

MOST_DEPTH = 8
MOST_STATEMENTS = 150
# A loop this short, as over x, y and z, is written out, so that the loop around it is innermost.
_MOST_WRITTEN_OUT = 4
_JUMPS = {"BREAK_STMT": "break", "RETURN_STMT": "return", "GOTO_STMT": "goto", "CONTINUE_STMT": "continue"}
_OTHER_CONTROL = {
    **dict.fromkeys(("WHILE_STMT", "DO_STMT"), "a `while` loop"),
    "CXX_FOR_RANGE_STMT": "a range-based `for`",
    "SWITCH_STMT": "a `switch`",
    "LABEL_STMT": "a label",
}


@dataclass(frozen=True)
class ReadNest:
    """`premises` are constant expressions of the source; `limits` are its text for the outer loop's two ends."""

    nest: Nest
    premises: tuple[str, ...]
    limits: tuple[str, str] | None


def read_nest(loop: Node, function: Function, line_of: Callable[[int], int]) -> ReadNest:
    function.check_place(loop)
    function.check_directives(*loop.span, "around")
    reader = _Reader(loop, function, line_of)
    body = tuple(reader.loop(loop))
    inputs = tuple(reader.variables.inputs.values())
    later, again = function.names_used_after(loop), exposed(body)
    wanted = {each.variable for each in inputs if each.text in later or each.variable in again}
    outputs = frozenset(wanted & assigned(body))
    return ReadNest(Nest(inputs, outputs, body), tuple(reader.variables.premises), _limits(loop))


class _Reader:
    def __init__(self, root: Node, function: Function, line_of: Callable[[int], int]) -> None:
        self.variables = Variables(function)
        self._read = Expressions(self.variables)
        self._line_of = line_of
        self._offsets = [node.span[0] for node in root.descendants() if node.kind == "FOR_STMT"]
        self._depth = self._count = 0

    def loop(self, node: Node) -> list[Statement]:
        if len(node.children) != 4:
            raise Refusal("a `for` lacks its start, its test or its step")
        first, test, increment, body = node.children
        declared, start, final = self._start(first)
        step, outer = self._step(increment, declared), self._read.bound.get(declared)
        if (values := self._few_values(declared, start, test, step)) is not None and self._depth:
            block = [each for value in values[:-1] for each in self._iteration(declared, value, body)]
            block += [Assign(final, values[-1])] if final else []
        else:
            counter = self.variables.new(start.type, declared.name)
            self._read.bound[declared] = counter
            condition = self._read.value(test)
            if not isinstance(condition, Op) or condition.operator not in ("<", "<=", ">", ">=", "!="):
                raise Refusal(f"the test {test.quoted} is not one comparison")
            offset = node.span[0]
            origin = Origin(bisect_left(self._offsets, offset), self._line_of(offset), declared.name, offset)
            inner = tuple(self._iteration(declared, counter, body))
            block = [For(origin, counter, start, condition, step, inner, final)]
        del self._read.bound[declared]
        self._read.bound |= {declared: outer} if outer else {}
        return block

    def _start(self, node: Node) -> tuple[Node, Expr, Var | None]:
        """The counter, its first value, and the variable that holds it outside the loop."""
        if node.kind == "DECL_STMT" and len(node.children) == 1 and (given := node.children[0].initialiser):
            declared, final = node.children[0], None
        elif node.operator == "=" and node.children[0].bare.kind == "DECL_REF_EXPR":
            name, given = node.children[0].bare, node.children[1]
            if not isinstance(place := self._read.meaning(name), Local):
                raise Refusal(f"the counter `{name.name}` is global, or its address is taken")
            declared, final = name.referenced, place.fields[0]
        else:
            raise Refusal(f"{node.quoted} does not set one counter")
        kind = declared.type.scalar
        if kind.is_float or kind == POINTER or declared.type.kind in ("BOOL", "ENUM"):
            raise Refusal(f"the counter `{declared.name}` is not an integer")
        return declared, self._read.value(given), final

    def _step(self, node: Node, counter: Node) -> int:
        name = node.children[0].bare if node.children else node
        if name.kind == "DECL_REF_EXPR" and name.referenced == counter:
            by_one = node.operator in ("+=", "-=") and node.children[1].bare.text == "1"
            if by_one or node.operator in ("++", "--"):
                return 1 if node.operator[0] == "+" else -1
        raise Refusal(f"{node.quoted} does not step the counter by one")

    def _few_values(self, counter: Node, start: Expr, test: Node, step: int) -> list[Const] | None:
        """A short loop's counter in each iteration, and after the last."""
        if not isinstance(start, Const):
            return None
        values = []
        for trip in range(_MOST_WRITTEN_OUT + 1):
            values.append(integer(start.type, int(start.value) + trip * step))
            self._read.bound[counter] = values[-1]
            if (holds := _known_comparison(self._read.value(test))) is None:
                return None
            if not holds:
                return values
        return None

    def _iteration(self, counter: Node, value: Expr, body: Node) -> list[Statement]:
        self._read.bound[counter] = value
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise Refusal(f"it is more than {MOST_DEPTH} loops deep")
        block = self._sequence(body.children if body.kind == "COMPOUND_STMT" else [body], ends_iteration=True)
        self._depth -= 1
        return block

    def _sequence(self, nodes: list[Node], ends_iteration: bool = False) -> list[Statement]:
        block: list[Statement] = []
        for position, node in enumerate(nodes):
            if (
                ends_iteration
                and node.kind == "IF_STMT"
                and node.children[-1].text.strip("{ ;}") == "continue"
            ):
                condition, _, otherwise = branches(node)
                if not otherwise:
                    test = is_true(self._read.value(condition))
                    return [*block, *_branch(test, [], self._sequence(nodes[position + 1 :], True))]
            block += self._statement(node)
        return block

    def _statement(self, node: Node) -> list[Statement]:
        self._count += 1
        if self._count > MOST_STATEMENTS:
            raise Refusal(f"it has more than {MOST_STATEMENTS} statements")
        if node.kind == "FOR_STMT":
            return self.loop(node)
        if node.kind == "COMPOUND_STMT" or node.operator == "," or node.bare is not node:
            return self._sequence(node.children)
        if node.kind == "IF_STMT":
            condition, then, otherwise = branches(node)
            return _branch(
                is_true(self._read.value(condition)), self._statement(then), self._sequence(otherwise)
            )
        if node.kind == "DECL_STMT":
            return [each for declared in node.children for each in self._declaration(declared)]
        if does_nothing(node):
            return []
        if node.kind in _JUMPS or node.kind in _OTHER_CONTROL:
            raise Refusal(f"it holds {_OTHER_CONTROL.get(node.kind) or f'a `{_JUMPS[node.kind]}`'}")
        return self._assignment(node)

    def _declaration(self, declared: Node) -> list[Statement]:
        if not declared.is_automatic or any(
            child.kind.is_attribute() for child in declared.cursor.get_children()
        ):
            raise Refusal(f"it declares `{declared.name}`, which is not a plain variable")
        given, kind = declared.initialiser, declared.type
        if kind.is_reference and given:
            if isinstance(place := self._read.place(given), Local):
                self._read.bound[declared] = place
                return []
            address = self.variables.new(POINTER, declared.name)
            self._read.bound[declared] = Memory(address)
            return [Assign(address, place.address)]
        types = scalar_fields(kind) if kind.is_aggregate else {0: kind.scalar}
        local = Local({offset: self.variables.new(each, declared.name) for offset, each in types.items()})
        self._read.bound[declared] = local
        if given is None or (given.kind == "CALL_EXPR" and kind.is_aggregate and given.text == declared.name):
            return []
        if not kind.is_aggregate:
            return [Assign(local.fields[0], self._read.value(given))]
        if given.kind != "INIT_LIST_EXPR":
            return self._copy(local, declared, copied_from(given))
        if len(given.children) != len(types) or any(each.type.is_aggregate for each in given.children):
            raise Refusal(f"the initialiser of `{declared.name}` does not list each value")
        pairs = zip(local.fields.values(), given.children, strict=True)
        return [Assign(variable, cast(variable.type, self._read.value(each))) for variable, each in pairs]

    def _copy(self, target: Place, written: Node, source: Node) -> list[Statement]:
        """Through temporaries, since the target's address may rest on what is copied."""
        if not written.type.is_aggregate or written.type.is_array:
            raise Refusal(f"it copies {source.quoted}")
        origin, fields = self._read.place(source), scalar_fields(written.type)
        held = {offset: self.variables.new(kind, "field") for offset, kind in fields.items()}

        def cell(place: Place, node: Node, offset: int) -> Var:
            return self._read.cell(moved(place, offset), node, fields[offset])  # type: ignore[return-value]

        loads = [Assign(held[offset], cell(origin, source, offset)) for offset in fields]
        return [*loads, *(Assign(cell(target, written, offset), held[offset]) for offset in fields)]

    def _assignment(self, node: Node) -> list[Statement]:
        if node.kind == "CALL_EXPR" and node.name == "operator=" and node.type.clang.is_pod():
            if not node.referenced.cursor.is_default_method():
                raise Refusal("it calls `operator=`")
            written, source = node.arguments
            return self._copy(self._read.place(written), written, source)
        operator = node.operator
        if operator not in ("=", "++", "--") and node.kind != "COMPOUND_ASSIGNMENT_OPERATOR":
            raise Refusal(f"it calls `{node.name}`" if node.kind == "CALL_EXPR" else f"it runs {node.quoted}")
        written, *given = node.children
        if written.type.kind == "RECORD":
            return self._copy(self._read.place(written), written, given[0])
        block, value = self._operand(given[0]) if given else ([], Const(INT, 1))
        place: Meaning = self._read.place(written)
        assert isinstance(place, Place)
        target = self._read.cell(place, written)
        if operator != "=":
            symbol = operator[0] if not given else operator[:-1]
            value = self._updated(symbol, self._read.loaded(place, written), value, node)
            value = self._read.converted(value, written.type, node)
        return [*block, Assign(target, cast(target.type, value))]

    def _operand(self, node: Node) -> tuple[list[Statement], Expr]:
        """The right side of an assignment, which may be an assignment itself."""
        inner = node.bare
        if inner.operator != "=" or inner.type.is_aggregate:
            return [], self._read.value(node)
        *before, last = self._assignment(inner)
        assert isinstance(last, Assign)
        held = self.variables.new(last.value.type, "value")
        value = self._read.converted(cast(inner.type.scalar, held), node.type, node)
        return [*before, Assign(held, last.value), Assign(last.target, held)], value

    def _updated(self, operator: str, old: Expr, operand: Expr, node: Node) -> Expr:
        if old.type == POINTER:
            return self._read.arithmetic(operator, old, operand, node)
        if operator in ("<<", ">>"):
            return binary(operator, cast(_common(old.type, INT), old), operand)
        common = reduce(_common, (old.type, operand.type, INT))
        return binary(operator, cast(common, old), cast(common, operand))


def _common(first: Type, second: Type) -> Type:
    """By C's usual arithmetic conversions."""
    return max(first, second, key=lambda kind: (kind.is_float, kind.size, kind.kind == "unsigned"))


def _branch(condition: Expr, then: list[Statement], otherwise: list[Statement]) -> list[Statement]:
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    arms: tuple[Block, Block] = tuple(then), tuple(otherwise)
    if any(isinstance(each, For) for arm in arms for each in statements(arm)):
        raise Refusal("an inner loop runs only under a condition")
    return [If(condition, *arms)]


def _known_comparison(test: Expr) -> bool | None:
    match test:
        case Op(operator=operator, operands=(Const(value=left), Const(value=right))):
            outcomes = {"<": left < right, "<=": left <= right, ">": left > right, ">=": left >= right}
            return outcomes.get(operator)
    return None


def _limits(loop: Node) -> tuple[str, str] | None:
    """The lower and the upper, if the test compares the bare counter."""
    first, test, increment, _ = loop.children
    declared = first.children[0] if first.kind == "DECL_STMT" else first.children[0].bare.referenced
    start, test = declared.initialiser if first.kind == "DECL_STMT" else first.children[1], test.bare
    if start is None or test.kind != "BINARY_OPERATOR":
        return None
    counter, bound = (side.bare for side in test.children)
    names = [node.referenced for node in bound.descendants() if node.kind == "DECL_REF_EXPR"]
    if counter.kind != "DECL_REF_EXPR" or counter.referenced != declared or declared in names:
        return None
    return (start.text, bound.text) if increment.operator[0] == "+" else (bound.text, start.text)
