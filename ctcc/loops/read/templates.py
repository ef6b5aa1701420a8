"""The instances of a unit's templates, which libclang shows only where they are used."""

from __future__ import annotations

import ctypes
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from clang import cindex

from ctcc.loops.ir import Refusal
from ctcc.loops.outcome import CONSTANT, Instance
from ctcc.loops.read.syntax import FUNCTIONS, Node, ParsedUnit, SourceType, kind_of

_USES = ("CALL_EXPR", "DECL_REF_EXPR", "MEMBER_REF_EXPR")
_PATTERNS = ("FUNCTION_TEMPLATE", "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_RECORDS = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL")
_SCOPES = (*_RECORDS, "ENUM_DECL", "NAMESPACE", "LINKAGE_SPEC")
_NEXT, _ENTER = 1, 2  # the values of CXChildVisitResult
_TYPE_ARGUMENT, _INTEGER_ARGUMENT = 1, 4
# At the end of the file such a name means that class, or is ambiguous.
_OUTERMOST_ANONYMOUS = re.compile(r"(?<!::)\(anonymous namespace\)::")
_MOST_FUNCTIONS = 2000


def is_templated(function: Node) -> bool:
    """Whether it is a template, or lies in one."""
    cursor = function.cursor
    scopes = (*_scopes(cursor), *_scopes(cursor.lexical_parent))
    return any(kind_of(each) in _PATTERNS for each in scopes)


class Instances:
    def __init__(self, unit: ParsedUnit) -> None:
        self._unit = unit

    def of(self, pattern: Node) -> list[Node]:
        """Those that the unit's own code uses, directly or through other templates."""
        return self._by_end[pattern.span[1]]

    @cached_property
    def _by_end(self) -> dict[int, list[Node]]:
        found: dict[int, list[Node]] = defaultdict(list)
        pending, seen = self._used_in(self._unit.root), set[Node]()
        while pending and len(seen) < _MOST_FUNCTIONS:
            if (function := self._unit.declaration(pending.pop(0))) in seen:
                continue
            seen.add(function)
            definition = None if function.is_in_system_header else function.definition
            if definition and definition.template:
                found[definition.span[1]].append(definition)
                pending += self._used_in(definition.cursor)
        return found

    def _used_in(self, top: Any) -> list[Any]:
        """One call goes through the whole tree, which is many times quicker than a Node for each cursor."""
        used = []

        def visit(cursor: Any, parent: Any, _: Any) -> int:
            kind, cursor._tu = kind_of(cursor), top._tu
            is_top = kind_of(parent) == "TRANSLATION_UNIT"
            if kind in _PATTERNS or (is_top and cursor.location.is_in_system_header):
                return _NEXT
            if kind in _USES and (target := cursor.referenced) is not None and kind_of(target) in FUNCTIONS:
                used.append(target.canonical)
            return _ENTER

        cindex.conf.lib.clang_visitChildren(top, cindex.callbacks["cursor_visit"](visit), None)
        return used


def identify(instance: Node, pattern: Node) -> Instance:
    """Raises Refusal if the end of the file cannot name all that sets it apart from the other instances."""
    if re.search(r"\bauto\b", pattern.cursor.result_type.spelling):
        raise Refusal("its template returns `auto`, so the compiler makes its instances too early")
    pairs = _own_arguments(instance, pattern) if pattern.kind == "FUNCTION_TEMPLATE" else []
    owner = instance.cursor.semantic_parent
    owner = owner if kind_of(owner) in _RECORDS else instance.cursor.lexical_parent
    if kind_of(owner) in _RECORDS:
        declared = (node for node in pattern.descendants() if node.kind.endswith(("_DECL", "_PARAMETER")))
        if any(node.name == owner.spelling for node in declared):
            raise Refusal(f"its function declares another `{owner.spelling}`")
        pairs.insert(0, (str(owner.spelling), _spelled(SourceType(owner.type))))
    if not pairs:
        raise Refusal("the instances of its template cannot be told apart")
    return Instance(tuple(name for name, _ in pairs), tuple(value for _, value in pairs))


def _own_arguments(instance: Node, pattern: Node) -> list[tuple[str, str]]:
    if any(re.search(r"\bauto\b", each.text) for each in pattern.children if each.kind == "PARM_DECL"):
        raise Refusal("its function has an `auto` parameter")
    # libclang answers only for the kind of a plain function, though a method is one too.
    cursor = cindex.Cursor.from_buffer_copy(instance.cursor)
    cursor._kind_id, cursor._tu = cindex.CursorKind.FUNCTION_DECL.value, instance.cursor._tu
    # Outside its class, a member's definition lists the class's parameters first.
    written = sorted(
        (each for each in pattern.children if each.kind.endswith("_PARAMETER")), key=lambda each: each.span
    )
    if not 0 < (count := cursor.get_num_template_arguments()) <= len(written):
        raise Refusal("the instances of its template cannot be told apart")
    parameters = written[-count:]
    kind_at = cindex.conf.lib["clang_Cursor_getTemplateArgumentKind"]
    kind_at.argtypes, kind_at.restype = [cindex.Cursor, ctypes.c_uint], ctypes.c_int
    pairs = []
    for place, parameter in enumerate(parameters):
        name, kind = parameter.name, kind_at(cursor, place)
        if not name:  # Nothing in the function can depend on it.
            continue
        if kind == _TYPE_ARGUMENT and name.isidentifier():
            pairs.append((name, _spelled(SourceType(cursor.get_template_argument_type(place)))))
        elif kind == _INTEGER_ARGUMENT and "auto" not in parameter.text:
            value = cursor.get_template_argument_value(place)
            # libclang extends the sign of every type, and of `true` too.
            bits = 1 if parameter.type.kind == "BOOL" else 64
            is_signed = bits > 1 and parameter.type.scalar.kind == "signed"
            value = value if is_signed else value % (1 << min(bits, 8 * parameter.type.size))
            pairs.append((CONSTANT.format(f"(long){name}"), CONSTANT.format(value)))
        else:
            raise Refusal(f"its template's parameter `{name}` is neither one type nor an integer")
    return pairs


def _spelled(kind: SourceType) -> str:
    text = _OUTERMOST_ANONYMOUS.sub("", kind.clang.spelling)
    # libclang spells an unsigned char's value as a plain char's.
    if "(" in text or "'" in text or not _is_global(kind):
        raise Refusal(f"its template is given a type that ctcc cannot name: `{text[:40]}`")
    return text


def _is_global(kind: SourceType) -> bool:
    if kind.is_array or kind.is_reference or (kind.kind == "POINTER" and not kind.is_iterator):
        return _is_global(kind.inner)
    if kind.kind not in ("RECORD", "ENUM") and not kind.is_iterator:
        return kind.kind != "MEMBERPOINTER"
    scopes = _scopes(kind.clang.get_declaration())
    arguments = (
        SourceType(each.type.get_template_argument_type(place))
        for each in scopes
        if kind_of(each) in _RECORDS
        for place in range(each.type.get_num_template_arguments())
    )
    is_public = all(each.access_specifier.name not in ("PRIVATE", "PROTECTED") for each in scopes)
    return is_public and all(kind_of(each) in _SCOPES for each in scopes) and all(map(_is_global, arguments))


def _scopes(cursor: Any) -> list[Any]:
    """It and those around it."""
    found = []
    while cursor is not None and kind_of(cursor) != "TRANSLATION_UNIT":
        found.append(cursor)
        cursor = cursor.semantic_parent
    return found
