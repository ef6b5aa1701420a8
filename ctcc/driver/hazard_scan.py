"""Finds the hazards of a preprocessed unit."""

from __future__ import annotations

import re

from ctcc.driver.hazards import Hazard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.source import Source

_NARROW_VECTORS = (b"2", b"4", b"8", b"16")
_NEARBY = 80  # bytes
_MOST_FACTORS = 20
_DECLARED_TYPE = rb"(?:unsigned|long|int|short)(?: long| int| short| char)*|u?int\d+_t|size_t|float|double"
_WRAPPING_TYPES = (b"unsigned", b"uint", b"size_t", b"float", b"double")
_FLOAT_WORDS = (b"float", b"double", b"_Float", b"_Complex")


def find_hazards(text: bytes, source: Source, language: str) -> list[str]:
    """`text` is all of the preprocessed unit. Plain searches come first, since most units have none."""
    code = source.code
    # C++ can get its arithmetic from a system header's templates.
    floats = language != "c" or any(word in code for word in _FLOAT_WORDS) or b"/math.h" in text
    found = {
        Hazard.PRECOMPILED: b"#pragma GCC pch_preprocess" in text,
        Hazard.WIDE_VECTORS: _has_wide_vectors(text),
        Hazard.FLOATS: floats or re.search(rb"\.\d|\d\.|\de[-+\d]", code),
        Hazard.MIXED_PRECISION: _mixes_precisions(code),
        Hazard.OVERFLOW: _may_overflow(source.masked),
        Hazard.OWN_FUSION: b"target" in code
        and re.search(rb'target\w*\s*\([^)]*"[^)]*(fma|avx512|arch=)', code),
        Hazard.OWN_MATH: floats and _loosens_math(text, code),
        Hazard.SIMD_REDUCTION: floats
        and b"#pragma omp" in text
        and re.search(rb"#pragma omp.*simd.*reduction", text),
        Hazard.TESTS_LEVEL: any(map(_tests_level, source.user_files)),
    }
    return [hazard for hazard, present in found.items() if present]


def _has_wide_vectors(text: bytes) -> bool:
    # After this pragma gcc defines the target's macros again.
    if b"#pragma GCC target" in text or b"ext_vector_type" in text:
        return True
    if b"vector_size" not in text:
        return False
    sizes = re.findall(rb"vector_size(?:__)?\s*\(\s*([^)]*?)\s*\)", text)
    return any(size not in _NARROW_VECTORS for size in sizes)


def _mixes_precisions(code: bytes) -> bool:
    if b"float" not in code:
        return False
    return b"double" in code or bool(re.search(rb"\.\d+(?:[eE][-+]?\d+)?(?![\w.])|\d\.(?![\w.])", code))


def _may_overflow(code: bytes) -> bool:
    """Generators and hashes often count on signed products wrapping, which C does not promise."""
    checked: set[bytes] = set()
    for constant in re.finditer(rb"\d(?<![\w.]\d)(?:\d{4,}|[xX][\da-fA-F]{4,})[lL]*(?![\w.])", code):
        before = code[max(0, constant.start() - _NEARBY) : constant.start()].rstrip(b" \n(")
        after = code[constant.end() : constant.end() + _NEARBY].lstrip(b" \n)")
        if before.endswith((b"*", b"*=")):
            factor = re.search(rb"(\w+)(?:\[[^\]]*\])*\s*\*=?$", before)
        elif after.startswith(b"*"):
            factor = re.match(rb"\*[\s(*]*(?:\w+(?:\.|->))*(\w+)", after)
        else:
            continue
        if factor is None or len(checked) > _MOST_FACTORS:
            return True
        if factor[1] not in checked and not _cannot_overflow(factor[1], code):
            return True
        checked.add(factor[1])
    return False


def _cannot_overflow(name: bytes, code: bytes) -> bool:
    """Whether the name is a number, or is declared unsigned or floating and never as a signed integer."""
    types = re.findall(rb"\b(%s)[\s*]+%s\b" % (_DECLARED_TYPE, re.escape(name)), code)
    return name.isdigit() or (bool(types) and all(each.startswith(_WRAPPING_TYPES) for each in types))


def _loosens_math(text: bytes, code: bytes) -> bool:
    if b"#pragma clang " in text and re.search(rb"#pragma clang (fp|loop.*(vectorize|interleave))", text):
        return True
    if b"#pragma float_control" in code:
        return True
    return b"optimize" in code and bool(
        re.search(rb'optimize_*[\s(]*"[^)\n]*(fast|associative|unsafe)', code)
    )


def _tests_level(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError:  # A #line directive can name any file.
        return False
    return b"__OPTIMIZE__" in content or b"__NO_INLINE__" in content
