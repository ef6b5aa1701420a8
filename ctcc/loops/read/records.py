"""Reads the making of a small record, such as a point or a view, into variables ahead of the statement."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from ctcc.loops.ir import Expr, Refusal
from ctcc.loops.read.places import Local, check_base, field_offset, is_plain, laid_out, scalar_fields
from ctcc.loops.read.syntax import Node, SourceType, kind_of

if TYPE_CHECKING:
    from ctcc.loops.read.expressions import Expressions, Meaning


def is_made_by(node: Node) -> bool:
    """Whether it lists a record's values, or calls a constructor."""
    if node.kind not in ("INIT_LIST_EXPR", "CALL_EXPR") or not node.type.is_aggregate or node.type.part:
        return False
    return node.kind == "INIT_LIST_EXPR" or node.referenced.kind == "CONSTRUCTOR"


def is_copy(node: Node) -> bool:
    cursor = node.referenced.cursor if node.kind == "CALL_EXPR" else None
    return cursor is not None and (cursor.is_copy_constructor() or cursor.is_move_constructor())


def made(read: Expressions, node: Node) -> Meaning:
    """Where no variable can be set, nothing changes while the copy lasts, so the original can serve."""
    if is_copy(node) and is_plain(node.type) and not read.can_hold(node):
        return read.place(node.children[0])
    types = scalar_fields(node.type)
    values: Mapping[int, Expr]
    if is_copy(node):
        values = read.cells(read.place(node.children[0]), node, types)
    elif node.kind == "INIT_LIST_EXPR":
        values = _listed(read, node, node.type)
    else:
        values = _constructed(read, node)
    if {offset: each.type for offset, each in values.items()} != types:
        raise Refusal(f"{node.quoted} does not give each value")
    return Local({offset: read.held(values[offset], node) for offset in types})


def _listed(read: Expressions, node: Node, whole: SourceType) -> dict[int, Expr]:
    """libclang shows the list as it is written, with no conversions, and may leave out inner braces."""
    members = laid_out(whole)
    if (
        len(members) == 1
        and members[0][1].is_array
        and not any(each.type.is_aggregate for each in node.children)
    ):
        return _listed(read, node, members[0][1])
    if len(members) != len(node.children) or any(kind.is_aggregate for _, kind in members):
        return {}
    values = {}
    for (offset, kind), given in zip(members, node.children, strict=True):
        if kind.kind == given.type.kind == "POINTER" and kind.inner.kind == given.type.inner.kind == "RECORD":
            check_base(given.type.inner, kind.inner)
        values[offset] = read.converted(read.value(given), kind, given)
    return values


def _constructed(read: Expressions, call: Node) -> dict[int, Expr]:
    """By a constructor that only gives each member a value."""
    definition = call.referenced.definition
    body = definition.children[-1] if definition and definition.children else None
    is_empty = body and body.kind == "COMPOUND_STMT" and not body.children
    if not (definition and definition.is_inline and is_empty) or call.unit.error_in(definition):
        raise Refusal(f"it constructs a `{call.type.clang.spelling}`")
    callee, given = read.enter(call, definition)
    callee.this = Local({}), call.type
    for parameter, argument in given:
        callee.bound[parameter] = read.handed(parameter, argument)
    cursors = list(definition.cursor.get_children())
    values = {}
    for member, following in pairwise(cursors):
        if kind_of(member) == "MEMBER_REF":
            field = call.unit.declaration(member.referenced)
            values[field_offset(call.type, field)] = callee.value(Node(following, call.unit, definition))
    callee.check_uses(list(values.values()), definition)
    return values
