"""Reads a call as the callee's statements, which go before the statement that holds the call."""

from __future__ import annotations

from collections.abc import Callable

from ctcc.loops.ir import CALL, INT, SQRT, Assign, Block, Const, Expr, Op, Refusal, Statement, Var
from ctcc.loops.read.expressions import Expressions, Meaning
from ctcc.loops.read.function import is_only_read
from ctcc.loops.read.places import Local, Memory, Place, scalar_fields
from ctcc.loops.read.syntax import Node, SourceType
from ctcc.loops.walk import targets, values

ReadBody = Callable[[Expressions, Node, Local | None], list[Statement]]


def inlined(
    caller: Expressions, call: Node, definition: Node, read_body: ReadBody, may_store: bool
) -> tuple[Block, Meaning]:
    """The statements, and the result. Only a call that is a whole statement may change anything else."""
    variables, name = caller.variables, definition.name
    kind, block = SourceType(definition.cursor.result_type), list[Statement]()

    def held(value: Expr, hint: str) -> Var:
        block.append(Assign(variable := variables.new(value.type, hint), value))
        return variable

    def settled(meaning: Meaning, hint: str) -> Meaning:
        """As it is at the call, whatever the callee then changes."""
        if isinstance(meaning, Memory):
            return Memory(held(meaning.address, hint))
        return meaning if isinstance(meaning, Local | Const) else held(meaning, hint)

    callee, given = caller.enter(call, definition)
    meanings = [(parameter, caller.handed(parameter, argument)) for parameter, argument in given]
    before = variables.names
    if callee.this and isinstance(place := callee.this[0], Memory):
        callee.this = Memory(held(place.address, "object")), callee.this[1]
    for parameter, meaning in meanings:
        if isinstance(meaning, Place) and not parameter.type.is_reference:
            cells = caller.cells(meaning, parameter, scalar_fields(parameter.type))
            callee.bound[parameter] = Local({at: held(each, parameter.name) for at, each in cells.items()})
        elif isinstance(meaning, Place) or not _is_changed(parameter, definition):
            callee.bound[parameter] = settled(meaning, parameter.name)
        elif parameter.type.is_array:
            raise Refusal(f"`{name}` changes its array parameter `{parameter.name}`")
        else:
            callee.bound[parameter] = Local({0: held(meaning, parameter.name)})
    try:
        variables.function.check_inside(definition)
        if kind.is_reference and not may_store:
            raise Refusal("it returns a reference")
        is_unused = kind.kind == "VOID" or kind.is_reference
        types = {} if is_unused else scalar_fields(kind) if kind.is_aggregate else {0: kind.scalar}
        result = (
            Local({offset: variables.new(each, name) for offset, each in types.items()}) if types else None
        )
        block += read_body(callee, definition.children[-1], result)
    except Refusal as refusal:
        raise Refusal(f"it calls `{name}`, and there {refusal.reason}") from refusal
    stores = any(not isinstance(each, Var) or each.name in before for each in targets(tuple(block)))
    is_shared = any(
        _may_differ_later(*pair, meaning) for pair, (_, meaning) in zip(given, meanings, strict=True)
    )
    if stores and (is_shared or not may_store):
        what = "an argument that it has a copy of" if may_store else "the rest of the expression"
        raise Refusal(f"`{name}` stores, which might change {what}")
    return tuple(block), _returned(result, kind)


def _returned(result: Local | None, kind: SourceType) -> Meaning:
    if result is None:
        return Const(INT, 0)
    return result if kind.is_aggregate else result.fields[0]


def check_errno_order(pieces: list[Block]) -> None:
    """The order of the calls in one statement is the compiler's choice. Square roots all set one value."""
    kinds = [
        {each.operator for each in values(piece) if isinstance(each, Op)} & {CALL, SQRT} for piece in pieces
    ]
    if sum(map(bool, kinds)) > 1 and any(CALL in each for each in kinds):
        raise Refusal("one statement has two maths calls, whose order decides errno")


def _is_changed(parameter: Node, function: Node) -> bool:
    uses = (node for node in function.descendants() if node.kind == "DECL_REF_EXPR")
    return not all(is_only_read(use) for use in uses if use.referenced == parameter)


def _may_differ_later(parameter: Node, argument: Node, meaning: Meaning) -> bool:
    """A choice between references is read as a value."""
    is_value = parameter.type.is_reference and not isinstance(meaning, Place)
    return is_value and argument.bare.kind in ("CONDITIONAL_OPERATOR", "CALL_EXPR")
