"""What gcc and later clangs have built in and libclang lacks, in words that libclang knows.

The system's headers use these once they have seen the real compiler's macros.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

_MACROS = {
    "__float80": "long double",
    "__malloc__(...)": "__malloc__",
    "__remove_reference(...)": "__remove_reference_t(__VA_ARGS__)",
}
_TYPES = {"_Float32": "float", "_Float64": "double", "_Float32x": "double", "_Float64x": "long double"}
_TYPEDEF = re.compile(rb"typedef\s[^;{]*?\b(_Float\w+);")
_QUADRUPLE = {"x86_64": "__float128", "aarch64": "long double"}
# In C++ these have overloads of their own. A vector of one is another type, and never becomes a number.
_TYPES_OF_CXX = {
    name: f"__typeof__({element} __attribute__((vector_size(sizeof({element})))))"
    for name, element in {"_Float32": "float", "_Float64": "double", "_Float128": "long double"}.items()
}
_OF_LIBSTDCXX = {
    # The library's own definitions, for a compiler that lacks these two.
    "__is_invocable(...)": (
        "::std::__is_invocable_impl<::std::__invoke_result<__VA_ARGS__>, void>::type::value"
    ),
    "__is_nothrow_invocable(...)": (
        "::std::__and_<::std::__is_invocable<__VA_ARGS__>, ::std::__call_is_nothrow_<__VA_ARGS__>>::value"
    ),
    "__is_nothrow_convertible(From, To)": (
        "(__is_convertible(From, To) && (__is_same(const volatile To, const volatile void)"
        " || requires(void (*__take)(To) noexcept) { { __take(::std::declval<From>()) } noexcept; }))"
    ),
    "__reference_converts_from_temporary(To, From)": (
        "(__reference_constructs_from_temporary(To, From) && __is_convertible(From, To))"
    ),
    "__ctcc_index_tuple": (
        "template<typename, size_t... _Each> using __tuple = _Index_tuple<_Each...>;"
        " using __type = __make_integer_seq<__tuple, size_t, _Num>"
    ),
    "__ctcc_sequence": "__make_integer_seq<integer_sequence, _Tp, _Num>",
    "__ctcc_leading_zeros": (
        "(!__x ? _Nd : (unsigned __int128)__x >> 64 ? __builtin_clzll((unsigned __int128)__x >> 64)"
        " : __builtin_clzll(__x) + _Nd - 64)"
    ),
}
# Where no macro will do, its text gives way to a shorter name.
_RESPELLED = {
    b"using __type = _Index_tuple<__integer_pack(_Num)...>": b"__ctcc_index_tuple",
    b"integer_sequence<_Tp, __integer_pack(_Num)...>": b"__ctcc_sequence",
    b"integer_sequence<_Tp, __integer_pack(_Tp(_Num))...>": b"__ctcc_sequence",
    b"__builtin_clzg(__x, _Nd)": b"__ctcc_leading_zeros",
    b"__decltype(0.0bf16)": b"__bf16",
    b"decltype(0.0bf16)": b"__bf16",
}
# These have no stand-in, and no other trait rests on them.
_LONE_TRAITS = re.compile(
    rb"is_(layout_compatible|pointer_interconvertible|virtual_base_of|structural|implicit_lifetime)"
)
_ANY_TRAIT = re.compile(
    rb"\bstd\s*::\s*(is_\w+|\w+_v)\b|\b(is_\w+\s*<|\w+_v\s*<|requires\b|enable_if|\w*invocable\b|invoke_result)"
)
_OF_THE_SYSTEM = re.compile(rb'.*"( [12])? 3')


def for_libclang(preprocessed: bytes, language: str, architecture: str) -> tuple[bytes, list[str]]:
    """The text, with every offset as it was, and the options to read it with."""
    types = _TYPES | (_TYPES_OF_CXX if language == "c++" else {"_Float128": _QUADRUPLE[architecture]})
    declared = {name.decode() for name in _TYPEDEF.findall(preprocessed)}
    macros = _MACROS | {name: meaning for name, meaning in types.items() if name not in declared}
    if language == "c++" and b"__gnu_cxx" in preprocessed:
        macros |= _OF_LIBSTDCXX
        for old, new in _RESPELLED.items():
            preprocessed = preprocessed.replace(old, new.ljust(len(old)))
    return preprocessed, [f"-D{name}={meaning}" for name, meaning in macros.items()]


def unreliable_trait(preprocessed: bytes, errors: Iterable[int]) -> str | None:
    """One that the user's code names, and that might be false for libclang alone, with no further error."""
    suspects = set()
    for offset in errors:
        marker = preprocessed.rfind(b"\n# ", 0, offset) + 1
        if b"type_traits" in preprocessed[marker : preprocessed.find(b"\n", marker)]:
            start, end = preprocessed.rfind(b"\n", 0, offset), preprocessed.find(b"\n", offset)
            suspects.add(_LONE_TRAITS if _LONE_TRAITS.search(preprocessed, start, end) else _ANY_TRAIT)
    pieces = preprocessed.split(b"\n# ") if suspects else []
    own = b"\n".join(piece for piece in pieces if not _OF_THE_SYSTEM.match(piece))
    found = [match[0] for each in suspects if (match := each.search(own))]
    return min(found).decode().rstrip("< \t\n") if found else None
