"""Which functions may be read in place of their calls, and which of those need statements."""

from __future__ import annotations

from ctcc.loops.build import Build
from ctcc.loops.read.complex_numbers import is_operation
from ctcc.loops.read.head import LOOPS
from ctcc.loops.read.records import is_copy, is_made_by
from ctcc.loops.read.syntax import Node, SourceType

DEEPEST_CALL = 8
_CHANGES = ("=", "++", "--")


def definition_of(function: Node, build: Build) -> Node | None:
    """None if it has an error, or if the linker, the loader or a derived class might replace it."""
    definition = function.definition if function.kind in ("FUNCTION_DECL", "CXX_METHOD") else None
    if definition is None or (definition.kind == "CXX_METHOD" and definition.cursor.is_virtual_method()):
        return None
    if definition.unit.error_in(definition):
        return None
    if definition.is_inline or definition.template or definition.cursor.linkage.name == "INTERNAL":
        return definition
    is_open = build.interposes or definition.has_attributes or definition.unit.has_weak_pragma
    return None if is_open else definition


def needs_statements(definition: Node, build: Build, depth: int = 0) -> bool:
    """Whether it does more than declare, choose and return, or calls a function of the user's that does."""
    known = definition.unit.with_statements
    if definition not in known:
        known[definition] = True  # for a function that calls itself
        result = SourceType(definition.cursor.result_type)
        known[definition] = (result.kind == "VOID" or result.is_aggregate) or any(
            _is_statement(node, build, depth) for node in definition.descendants()
        )
    return known[definition]


def _is_statement(node: Node, build: Build, depth: int) -> bool:
    if (node.unit.has_complex_numbers and is_operation(node)) or (is_made_by(node) and not is_copy(node)):
        return True
    if node.kind != "CALL_EXPR":
        return node.kind in (*LOOPS, "COMPOUND_ASSIGNMENT_OPERATOR") or node.operator in _CHANGES
    if node.is_in_system_header or node.callee is None or depth == DEEPEST_CALL:
        return False
    callee = definition_of(node.referenced, build)
    return callee is not None and needs_statements(callee, build, depth + 1)
