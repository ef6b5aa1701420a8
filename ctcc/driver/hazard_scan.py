"""Finds the hazards of a preprocessed unit."""

from __future__ import annotations

import re

from ctcc.driver.hazards import Hazard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.source import Preprocessed

_FLOAT_WORDS = (b"float", b"double", b"_Float", b"_Complex")


def find_hazards(text: bytes, source: Preprocessed, language: str) -> list[str]:
    """`text` is all of the preprocessed unit. Plain searches come first, since most units have none."""
    code = source.code
    # C++ can get its arithmetic from a system header's templates.
    floats = language != "c" or any(word in code for word in _FLOAT_WORDS) or b"/math.h" in text
    found = {
        Hazard.PRECOMPILED: b"#pragma GCC pch_preprocess" in text,
        Hazard.FLOATS: floats or re.search(rb"\.\d|\d\.|\de[-+\d]", code),
        Hazard.OWN_FUSION: b"target" in code
        and re.search(rb'target\w*\s*\([^)]*"[^)]*(fma|avx512|arch=)', code),
        Hazard.OWN_MATH: floats and _loosens_math(text, code),
        Hazard.SIMD_REDUCTION: floats
        and b"#pragma omp" in text
        and re.search(rb"#pragma omp.*simd.*reduction", text),
        Hazard.NAMES_SYMBOLS: _names_symbols(code),
        Hazard.TESTS_LEVEL: any(map(_tests_level, source.user_files)),
    }
    return [hazard for hazard, present in found.items() if present]


def _names_symbols(code: bytes) -> bool:
    """An `asm` with no text is only a barrier."""
    if b"asm" in code and re.search(rb'\b_*asm_*\b[\w\s]*\((?!\s*""\s*[:)])', code):
        return True
    if b"section" in code and re.search(rb'\b_*section_*\s*\(\s*"|#pragma clang section', code):
        return True
    return b"symver" in code


def _loosens_math(text: bytes, code: bytes) -> bool:
    if b"#pragma clang " in text and re.search(rb"#pragma clang (fp|loop.*(vectorize|interleave))", text):
        return True
    if b"#pragma float_control" in code:
        return True
    return b"optimize" in code and bool(
        re.search(rb'optimize_*[\s(]*"[^)\n]*(fast|associative|unsafe)', code)
    )


def embeds_a_file(path: str) -> bool:
    content = _content(path)
    return b"embed" in content and bool(re.search(rb"#[ \t]*embed\b|__has_embed", content))


def _tests_level(path: str) -> bool:
    content = _content(path)
    return b"__OPTIMIZE__" in content or b"__NO_INLINE__" in content


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # A #line directive can name any file.
        return b""
