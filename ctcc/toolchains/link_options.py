"""The link options that mean the same with link-time optimisation, and with another allocator."""

from ctcc.toolchains.gnu_options import OptionTable
from ctcc.toolchains.invocation import Invocation, Role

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
