"""Tells warnings that come from the source alone from those that added flags may have caused."""

from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Invocation

# gcc's later passes warn too, and differently at each level, so only these are taken on trust.
_GCC_SOURCE_WARNINGS = tuple(
    b"""unused- sign- implicit- parentheses deprecated conversion float- shadow pedantic cpp comment cast-
    missing- old-style- strict-prototypes pointer- int-conversion int-to-pointer-cast int-in-bool-context
    incompatible-pointer-types discarded- format=] format-security] format-extra-args] format-nonliteral]
    misleading-indentation switch reorder char-subscripts type-limits empty-body dangling-else undef
    redundant-decls nested-externs declaration-after-statement write-strings literal-suffix class-memaccess
    unknown-pragmas attributes ignored- overloaded-virtual non-virtual-dtor delete- narrowing vla long-long
    double-promotion bool- enum- logical- register catch-value array-parameter builtin-declaration-mismatch
    c++ c90- c99- c11- expansion-to-defined variadic-macros overlength-strings tautological-""".split()
)
# clang's front end gives all its warnings, but for these.
_CLANG_LATE_WARNINGS = tuple(
    b"""pass-failed frame-larger-than backend-plugin attribute-warning psabi inline-asm profile- misexpect
    unused-command-line-argument ignored-optimization-argument overriding- option-ignored reserved-
    builtin-macro-redefined macro-redefined unused-macros invalid-""".split()
)


def are_the_users_own(stderr: bytes, family: str, invocation: Invocation) -> bool:
    """Whether the command would have warned so without added flags. False means that it is unknown."""
    if b"\x1b" in stderr:
        import re

        stderr = re.sub(rb"\x1b\[[0-9;]*[mK]|\x1b\]8;;[^\a\x1b]*(?:\a|\x1b\\)", b"", stderr)
    options = [line.partition(b" [-W")[2] for line in stderr.splitlines() if b"warning: " in line]
    if not options:
        return Trait.VERBOSE in invocation.traits or not stderr
    # The C library's headers declare more, such as results that must be used, once there is an -O.
    if invocation.level is None:
        return False
    if family == "clang":
        return all(option and not option.startswith(_CLANG_LATE_WARNINGS) for option in options)
    return all(option.startswith(_GCC_SOURCE_WARNINGS) for option in options)
