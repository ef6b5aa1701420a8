"""Gives a link that may be optimised the intermediate code of its objects and archives."""

from __future__ import annotations

import os

from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.sealed_objects import unsealed_copy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.invocation import Invocation


def with_unsealed_inputs(link: Invocation, folder: str) -> Invocation:
    """The same link, of copies in `folder`. It lists no dependencies, since those would name the copies."""
    options = [words for role, words in link.options if role == Role.LINK]
    search = ["".join(words)[2:] for words in options if words[0].startswith("-L")]
    arguments = []
    for role, words in link.options:
        if role == Role.LINK and _lists_dependencies(words):
            continue
        path = _input_file("".join(words), search) if role == Role.LINK else None
        copy = path and unsealed_copy(path, folder)
        arguments += [copy] if copy else words
    changed = parse_gnu(arguments)
    for name in vars(link).keys() - {"arguments", "options", "insert_at"}:
        setattr(changed, name, getattr(link, name))
    return changed


def lists_dependencies(link: Invocation) -> bool:
    return any(_lists_dependencies(words) for role, words in link.options if role == Role.LINK)


def _lists_dependencies(option: list[str]) -> bool:
    """As CMake spells it."""
    return option[-1].removeprefix("-Wl,").startswith("--dependency-file=")


def _input_file(option: str, search: list[str]) -> str | None:
    """A shared library may or may not be the linker's choice, so an archive beside one is left."""
    if not option.startswith("-l"):
        return None if option.startswith("-") or option.endswith(".so") or ".so." in option else option
    names = [option[3:]] if option.startswith("-l:") else [f"lib{option[2:]}.so", f"lib{option[2:]}.a"]
    found = next((path for each in search for name in names if os.path.isfile(path := f"{each}/{name}")), "")
    return found if found.endswith(".a") else None
