"""The tables of features/syntax.json, turned round for look-up."""

from __future__ import annotations

import json

from ctcc.locations import shipped_folder

with open(f"{shipped_folder('features')}/syntax.json", "rb") as _file:
    _TABLES: dict[str, dict[str, str]] = json.load(_file)


def _group_of_each_member(table: str) -> dict[str, str]:
    return {member: group for group, members in _TABLES[table].items() for member in members.split()}


NODE_ROLES = _group_of_each_member("node_roles")
OPERATOR_KINDS = _group_of_each_member("operator_kinds")
TOKEN_LETTERS = {token.encode(): ord(letter) for token, letter in _group_of_each_member("tokens").items()}
ELEMENT_TYPES = {word.encode(): element for word, element in _group_of_each_member("element_types").items()}
FUNCTION_KINDS = {name.encode(): kind for name, kind in _group_of_each_member("function_kinds").items()}


def function_kind(name: bytes) -> str | None:
    """The kind of a well-known function, also under its `__builtin_` and float (`sqrtf`) names."""
    name = name.removeprefix(b"__builtin_")
    return FUNCTION_KINDS.get(name) or FUNCTION_KINDS.get(name.removesuffix(b"f"))
