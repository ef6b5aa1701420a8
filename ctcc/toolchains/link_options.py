"""A link's inputs, and the options that mean the same with link-time optimisation or another allocator."""

from __future__ import annotations

import os

from ctcc.toolchains.gnu_options import OptionTable
from ctcc.toolchains.invocation import Invocation, Role

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Both the compiler's and the linker's, with one dash and no operand. --wrap, --defsym and scripts are not.
_USUAL = OptionTable(
    {
        "usual": """-l* -L* -R* -O* -shared -shared-libgcc -static -static-* -pie -no-pie -s -S -x -strip-all
        -strip-debug -rdynamic -E -export-dynamic -rpath -rpath-link -soname -h -fuse-ld -ld-path -as-needed
        -no-as-needed -Bstatic -Bdynamic -Bsymbolic -Bsymbolic-functions -start-group -end-group -( -)
        -whole-archive -no-whole-archive -push-state -pop-state -enable-new-dtags -disable-new-dtags
        -version-script -dynamic-list -exclude-libs -no-undefined -allow-shlib-undefined -sort-common
        -no-allow-shlib-undefined -gc-sections -build-id -hash-style -eh-frame-hdr -warn-common
        -fatal-warnings -compress-debug-sections -dependency-file -zrelro -znorelro -znow -zlazy -zdefs
        -zorigin -znoexecstack -zexecstack -znodelete -zseparate-code -zpack-relative-relocs"""
    }
)


def unusual_link_option(invocation: Invocation) -> str | None:
    """The first that is not known to be harmless."""
    words = [part for word in invocation.words(Role.LINK) for part in _for_linker(word)]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        word += following if word == "-z" else ""
        name = word.partition("=")[0]
        if word.startswith(("-", "@")) and not _USUAL.get(name[1:] if name.startswith("--") else name):
            return word
    return None


def _for_linker(word: str) -> list[str]:
    return word.split(",")[1:] if word.startswith("-Wl,") else [] if word == "-Xlinker" else [word]


def with_copied_inputs(link: Invocation, copy: Callable[[str], str | None]) -> list[tuple[str, list[str]]]:
    """Its options, with the copy of each input that has one. A list of dependencies would name the copies."""
    given = [words for role, words in link.options if role == Role.LINK]
    search = ["".join(words)[2:] for words in given if words[0].startswith("-L")]
    options = []
    for role, words in link.options:
        path = _input_file("".join(words), search) if role == Role.LINK else None
        if role != Role.LINK or not _lists_dependencies(words):
            options.append((role, [copied] if (copied := path and copy(path)) else words))
    return options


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
