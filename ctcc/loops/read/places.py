"""What an lvalue can stand for while a nest is read, and the layout of records."""

from __future__ import annotations

from typing import Any

from clang import cindex
from msgspec import Struct

from ctcc.loops.ir import LONG, POINTER, Const, Expr, Op, Refusal, Type, Var, cast
from ctcc.loops.read.syntax import Node, SourceType, kind_of

_MOST_FIELDS = 16


class Memory(Struct, frozen=True):
    address: Expr


class Local(Struct, frozen=True):
    """A variable, or a part of a small record or array whose fields are variables, by their offsets."""

    fields: dict[int, Var]
    offset: int = 0


Place = Memory | Local


def advanced(address: Expr, offset: Expr) -> Expr:
    return address if offset == Const(LONG, 0) else Op(POINTER, "+", (address, cast(LONG, offset)))


def moved(place: Place, offset: int) -> Place:
    if isinstance(place, Local):
        return Local(place.fields, place.offset + offset)
    return Memory(advanced(place.address, Const(LONG, offset)))


def field_offset(record: SourceType, member: Node) -> int:
    """Of a member of `record`, of an anonymous record within it, or of a base class that fills it."""
    if member.cursor.is_bitfield():
        raise Refusal(f"`{member.name}` is a bit-field")
    owner = member.scope
    while (
        owner.cursor.is_anonymous()
        and owner.scope.type.kind == "RECORD"
        and not owner.type.is_same_record(record)
    ):
        owner = owner.scope
    check_base(record, owner.type)
    bits = int(owner.type.clang.get_offset(member.name))
    if bits < 0:
        raise Refusal(f"the place of `{member.name}` in `{record.clang.spelling}` is not known")
    return bits // 8


def check_base(derived: SourceType, base: SourceType) -> None:
    """libclang does not say where a base class lies. One as large as the object lies at the start.

    So does a sole base that is not virtual, unless the object puts a table of virtual functions before it.
    """
    while not derived.is_same_record(base) and derived.size != base.size:
        bases = _members(derived, "CXX_BASE_SPECIFIER")
        only = SourceType(bases[0].type) if len(bases) == 1 and not _is_virtual(bases[0]) else None
        if only is None or (_has_table(derived) and not _has_table(only)):
            raise Refusal(f"it uses the base class of `{derived.clang.spelling}`")
        derived = only


def _members(record: SourceType, *kinds: str) -> list[Any]:
    """Raises Refusal for a template's instance, whose members libclang does not list."""
    declaration = record.clang.get_declaration()
    if declaration.get_num_template_arguments() >= 0 or "<" in record.clang.spelling:
        raise Refusal(f"it uses the base class of `{record.clang.spelling}`")
    return [each for each in declaration.get_children() if kind_of(each) in kinds]


def _is_virtual(base: Any) -> bool:
    return any(token.spelling == "virtual" for token in base.get_tokens())


def _has_table(record: SourceType) -> bool:
    methods = _members(record, "CXX_METHOD", "DESTRUCTOR", "CONVERSION_FUNCTION")
    bases = _members(record, "CXX_BASE_SPECIFIER")
    return any(each.is_virtual_method() for each in methods) or any(
        _is_virtual(each) or _has_table(SourceType(each.type)) for each in bases
    )


def is_plain(whole: SourceType) -> bool:
    """Whether copying it, assigning it and destroying it run no code of its own."""
    if whole.clang.is_pod() or whole.is_array:
        return bool(whole.clang.is_pod())
    declaration = whole.clang.get_declaration()
    # An instance's members are listed only by its template.
    members = list(declaration.get_children())
    if (template := cindex.conf.lib.clang_getSpecializedCursorTemplate(declaration)) is not None:
        members += (template.get_definition() or template).get_children()
    fields = [SourceType(each.type) for each in whole.clang.get_fields()]
    is_known = any(kind_of(each) == "FIELD_DECL" for each in members)
    return is_known and not any(map(_is_special, members)) and not any(each.is_aggregate for each in fields)


def _is_special(member: Any) -> bool:
    kind = kind_of(member)
    if kind in ("CXX_BASE_SPECIFIER", "FUNCTION_TEMPLATE"):
        return kind != "FUNCTION_TEMPLATE" or member.spelling == "operator="
    if kind not in ("CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION"):
        return False
    copies = member.is_copy_constructor() or member.is_move_constructor() or member.spelling == "operator="
    return bool(
        member.is_virtual_method() or ((copies or kind == "DESTRUCTOR") and not member.is_default_method())
    )


def laid_out(whole: SourceType) -> list[tuple[int, SourceType]]:
    """An array's elements or a record's own fields, each after its offset."""
    if whole.is_array:
        return [(offset, whole.inner) for offset in range(0, whole.size, whole.inner.size)]
    return [(each.get_field_offsetof() // 8, SourceType(each.type)) for each in whole.clang.get_fields()]


def scalar_fields(whole: SourceType) -> dict[int, Type]:
    """By their offsets, for a type that can be copied field by field."""
    if whole.kind == "BOOL":
        raise Refusal("it copies a record or an array that holds a bool")
    if whole.part:
        return {0: whole.part, whole.part.size: whole.part}
    if not whole.is_aggregate:
        return {0: whole.scalar}
    if whole.size > 8 * _MOST_FIELDS or whole.kind == "COMPLEX" or not is_plain(whole):
        raise Refusal(f"it declares or copies a `{whole.clang.spelling}`")
    members = laid_out(whole)
    if not whole.is_array:
        declaration = whole.clang.get_declaration()
        fields = whole.clang.get_fields()
        is_simple = declaration.kind.name != "UNION_DECL" and not any(each.is_bitfield() for each in fields)
        # A first field that is not at the start follows a base class.
        if not (is_simple and members and members[0][0] == 0):
            raise Refusal(f"it declares or copies a `{whole.clang.spelling}`")
    return {start + offset: kind for start, each in members for offset, kind in scalar_fields(each).items()}
