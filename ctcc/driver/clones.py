"""Copies of named functions for AVX2, which the originals call if the CPU has it.

`target_clones` would make each an indirect function, which breaks links with clang, LTO and musl. A copy is
a static function of the user's own text. AVX2 does not imply fused multiply-add, so no result changes.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ctcc.driver.hazards import Hazard
from ctcc.program.grammar import new_parser, parse_in_time
from ctcc.program.lexical import mask
from ctcc.program.limits import TooLarge
from ctcc.program.real_text import RealText
from ctcc.program.source import file_name
from ctcc.toolchains.in_force import in_force
from ctcc.toolchains.knobs import clone_knob

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tree_sitter import Node

    from ctcc.driver.job import Job
    from ctcc.driver.unit import Unit
    from ctcc.program.real_text import Insertion
    from ctcc.toolchains.knobs import Settings

# Not __builtin_cpu_supports, which needs libgcc at the link.
_CPU_TEST = b"""static int ctcc_avx2_level;
static __attribute__((__noinline__)) int ctcc_find_avx2(void) {
  unsigned ctcc_a, ctcc_b, ctcc_c, ctcc_d, ctcc_has;
  __asm__ __volatile__("cpuid" : "=a"(ctcc_a), "=b"(ctcc_b), "=c"(ctcc_c), "=d"(ctcc_d) : "a"(0), "c"(0));
  ctcc_has = ctcc_a >= 7;
  __asm__ __volatile__("cpuid" : "=a"(ctcc_a), "=b"(ctcc_b), "=c"(ctcc_c), "=d"(ctcc_d) : "a"(1), "c"(0));
  ctcc_has = ctcc_has && (ctcc_c & 0x18800000) == 0x18800000; /* AVX, OSXSAVE and POPCNT */
  if (ctcc_has) {
    __asm__ __volatile__("xgetbv" : "=a"(ctcc_a), "=d"(ctcc_d) : "c"(0));
    ctcc_has = (ctcc_a & 6) == 6;
    __asm__ __volatile__("cpuid" : "=a"(ctcc_a), "=b"(ctcc_b), "=c"(ctcc_c), "=d"(ctcc_d) : "a"(7), "c"(0));
    ctcc_has = ctcc_has && (ctcc_b & 32);
  }
  __atomic_store_n(&ctcc_avx2_level, 1 + (int)ctcc_has, __ATOMIC_RELAXED);
  return (int)ctcc_has;
}
#define ctcc_may_use_avx2() (__atomic_load_n(&ctcc_avx2_level, __ATOMIC_RELAXED) == 2 || \\
  (!__atomic_load_n(&ctcc_avx2_level, __ATOMIC_RELAXED) && ctcc_find_avx2()))"""
_SPECIFIERS = b'static __attribute__((__target__("avx2"))) '
_SCOPES = {
    *("translation_unit", "namespace_definition", "linkage_specification", "declaration_list"),
    *("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"),
}
_STORAGE = re.compile(rb"\b(?:static|extern|_*inline_*)\b")
_UNUSUAL_HEADING = re.compile(
    rb"__attribute|\[\[|\+\+|--|&&|[;#]|\b(?:auto|const(?:expr|eval)|template|try)\b"
)
# Each of these would be a second object, a second symbol or another answer in a copy.
_NOT_COPIED = re.compile(
    rb"\b(?:static|_*[tT]hread(?:_local)?|_*asm_*|source_location|typeid|co_await|co_yield|co_return"
    rb"|__builtin_(?:FUNCTION|return_address|frame_address|apply\w*))\b"
)
_OWN_NAME = re.compile(rb"\b__(?:func|FUNCTION|PRETTY_FUNCTION)__\b")
_OTHER_DIRECTIVE = re.compile(
    rb"^[ \t]*#(?![ \t]*(?:if|el|endif|pragma[ \t]+(?:omp|GCC (?:ivdep|unroll))))", re.M
)
# Wide vectors are passed in other registers with AVX, and unused lanes can raise exceptions.
_SHOWS_THE_TARGET = re.compile(
    rb"vector_size|ext_vector_type|__m(?:256|512)|#pragma (?:GCC target|clang attribute)"
    rb"|\bfe(?:enableexcept|testexcept|setround)\b"
)


@dataclass(frozen=True)
class ClonableFunction:
    """A definition that can be copied. `call` is what the original does on a CPU with AVX2."""

    name: str
    first_line: int
    last_line: int
    start: int
    body: int
    end: int
    heading: bytes
    call: bytes
    own_names: frozenset[bytes]


def clonable_functions(job: Job, unit: Unit) -> list[ClonableFunction]:
    """Those of the unit's main file."""
    language = unit.source.language
    if not _may_have_clones(job, unit):
        return []
    with open(unit.source.path, "rb") as file:
        content = file.read()
    try:
        root = parse_in_time(new_parser(language), content)
    except TooLarge:
        return []
    lines, code = _expanded_lines(unit), unit.preprocessed().masked
    found = []
    for node in _definitions(root):
        rows = range(node.start_point[0] + 1, node.end_point[0] + 2)
        function = _read(node, content, mask(b"\n".join(lines.get(row, b"") for row in rows)), language)
        if function is None or re.search(rb"\bfriend\b[^;{]*\b%s\b" % function.name.encode(), code):
            continue
        # Only in C is it the plain name.
        is_plain = (
            job.compiler.dialect.has_plain_pretty_function or b"__PRETTY_FUNCTION__" not in function.own_names
        )
        if not function.own_names or (language == "c" and is_plain):
            found.append(function)
    return found


def clone_insertions(job: Job, unit: Unit, settings: Settings, taken: list[Insertion]) -> list[Insertion]:
    """A function that holds one of the `taken` insertions is left: its copy would go without that."""
    if "target" in settings or "math" in settings:
        return []
    chosen = [
        each
        for each in clonable_functions(job, unit)
        if clone_knob(each.name) in settings and not any(each.body < at < each.end for at, _ in taken)
    ]
    with open(unit.source.path, "rb") as file:
        text = RealText(file.read())
    insertions = []
    for each in chosen:
        # One for each function, since they may lie in different namespaces.
        own = b"ctcc_%d_" % each.start
        test = re.sub(rb"ctcc_(?=avx2_|find_|may_)", own, _CPU_TEST)
        guard = b"{ if (%smay_use_avx2() && %s;" % (own, each.call)
        insertions += [
            text.before(each.start, [test, _SPECIFIERS + each.heading + b"\n;"]),
            text.before(each.body, [guard]),
            text.before(each.end, [b"}", _copy(each, text)]),
        ]
    return insertions


def _copy(function: ClonableFunction, text: RealText) -> bytes:
    """Its body has the original's lines and columns."""
    names = sorted(function.own_names)
    return b"".join(
        [
            *(b'\n#define %s "%s"\n' % (name, function.name.encode()) for name in names),
            b"\n#line %d\n" % function.first_line,
            text.before(function.body, [_SPECIFIERS + function.heading + b"\n{"])[1],
            text.content[function.body : function.end],
            b" return 0; }" if function.name == "main" else b" }",
            *(b"\n#undef %s" % name for name in names),
        ]
    )


def _may_have_clones(job: Job, unit: Unit) -> bool:
    if job.compiler.architecture != "x86_64" or job.results_depend_on_flags() or job.has(Hazard.OWN_FUSION):
        return False
    found = in_force(job.compiler, job.invocation, unit.source.language)
    if found is None or found.unknown_option or found.loose_math or found.fuses or "__AVX2__" in found.macros:
        return False
    if _SHOWS_THE_TARGET.search(unit.preprocessed().code):
        return False
    for path in unit.included:
        try:
            with open(path, "rb") as file:
                content = file.read()
        except OSError:  # A #line directive can name any file.
            return False
        renumbers = path == unit.source.path and re.search(rb"^[ \t]*#[ \t]*(?:line\b|\d)", content, re.M)
        if renumbers or b"__COUNTER__" in content:
            return False
    return True


def _expanded_lines(unit: Unit) -> dict[int, bytes]:
    """The main file after preprocessing. gcc breaks a line around each macro of a system header."""
    source = unit.preprocessed()
    lines: dict[int, bytes] = {}
    ends = [*(segment.start for segment in source.segments[1:]), len(source.code)]
    for segment, end in zip(source.segments, ends, strict=True):
        if file_name(segment.name) == unit.source.path:
            for row, line in enumerate(source.code[segment.start : end].split(b"\n"), segment.line):
                lines[row] = lines.get(row, b"") + (b"" if line.startswith(b"#") else line) + b" "
    return lines


def _definitions(scope: Node) -> Iterator[Node]:
    """Without members, templates, and any that a pragma stands before."""
    previous = None
    for node in scope.named_children:
        if node.type in _SCOPES:
            yield from _definitions(node)
        elif node.type == "function_definition" and previous not in ("preproc_call", "ERROR"):
            yield from [] if scope.type == "linkage_specification" else [node]
        previous = previous if node.type == "comment" else node.type


def _read(node: Node, content: bytes, expanded: bytes, language: str) -> ClonableFunction | None:
    """`expanded` is its lines after preprocessing, without literals. They are empty under a false `#if`."""
    declarator, body = node.child_by_field_name("declarator"), node.child_by_field_name("body")
    while declarator and declarator.type == "pointer_declarator":
        declarator = declarator.child_by_field_name("declarator")
    if not (declarator and body) or declarator.type != "function_declarator":
        return None
    name, parameters = map(declarator.child_by_field_name, ("declarator", "parameters"))
    if not (name and parameters and name.type == "identifier" and name.text and name.text.isascii()):
        return None
    heading = content[node.start_byte : body.start_byte]
    passed = _arguments(parameters, language)
    if passed is None or any(each.has_error for each in node.children if each != body):
        return None
    if not _is_plain(name.text, heading, expanded) or _OTHER_DIRECTIVE.search(body.text or b""):
        return None
    clone = b"ctcc_%d_%s" % (node.start_byte, name.text)
    before_name = _STORAGE.sub(b"", content[node.start_byte : name.start_byte])
    arguments, conditions = passed
    return ClonableFunction(
        name.text.decode(),
        node.start_point[0] + 1,
        node.end_point[0] + 1,
        node.start_byte,
        body.start_byte,
        node.end_byte,
        before_name + clone + content[name.end_byte : body.start_byte],
        b"%s) return %s(%s)" % (b" && ".join(conditions) or b"1", clone, b", ".join(arguments)),
        frozenset(_OWN_NAME.findall(expanded)),
    )


def _is_plain(name: bytes, heading: bytes, expanded: bytes) -> bool:
    """Whether the compiler reads one whole definition on these lines, and a copy would be the same."""
    seen, brace, rest = expanded.partition(b"{")
    storage = _STORAGE.findall(seen)
    if not (brace and re.search(rb"\b%s\s*\(" % name, seen)) or storage != _STORAGE.findall(mask(heading)):
        return False
    if _UNUSUAL_HEADING.search(seen) or b"#" in heading or _NOT_COPIED.search(rest):
        return False
    # An inline function with external linkage may not name a static one.
    if any(b"inline" in word for word in storage) and b"static" not in storage:
        return False
    depth = 1
    for found in re.finditer(rb"[{}]", rest):
        depth += 1 if found[0] == b"{" else -1
        if depth == 0:
            return not rest[found.end() :].strip(b"; \t\r\n")
    return False


def _arguments(parameters: Node, language: str) -> tuple[list[bytes], list[bytes]] | None:
    """The parameters' names, and conditions under which passing them on runs no constructor."""
    names, conditions = [], []
    for parameter in (each for each in parameters.named_children if each.type != "comment"):
        if parameter.text == b"void":
            continue
        inner = parameter.child_by_field_name("declarator")
        if parameter.type != "parameter_declaration" or inner is None:
            return None
        is_value = inner.type == "identifier"
        while inner.type != "identifier":
            if not (
                found := inner.child_by_field_name("declarator") or next(iter(inner.named_children), None)
            ):
                return None
            inner = found
        names.append(inner.text or b"")
        if is_value and language == "c++":
            conditions.append(b"__is_trivially_copyable(__typeof__(%s))" % names[-1])
    return None if b"..." in (parameters.text or b"") else (names, conditions)
