"""What the function around a nest allows."""

from __future__ import annotations

import os
import re
from functools import cached_property

from ctcc.loops.build import Build
from ctcc.loops.ir import Refusal
from ctcc.loops.read.syntax import Node, ParsedUnit
from ctcc.program.lexical import mask, words

_KINDS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION")
_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")
_AROUND_LOOPS = (
    *(*_LOOPS, "COMPOUND_STMT", "IF_STMT", "SWITCH_STMT", "CASE_STMT"),
    *("DEFAULT_STMT", "LABEL_STMT", "CXX_TRY_STMT", "CXX_CATCH_STMT"),
)
_WRITES = ("=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", "++", "--")
_WORD = re.compile(rb"((?<!\.)\.\s*|(?<!-)->\s*)?(?<![\w$])([A-Za-z_$\x80-\xff][\w$\x80-\xff]*)")
_DIRECTIVE = re.compile(rb"#pragma (?!(?:GCC|clang) diagnostic)[^\n]*|\[\[[^\n]*")
# Those after which no statement follows.
_STANDALONE = re.compile(rb"#pragma omp (barrier|taskwait|flush|taskyield)")
# Those whose threads each run the statements inside as they are written.
_REGION = re.compile(rb"#pragma omp (parallel|for|single|master|sections?|critical|task)\b")
_CLAIMS_MORE = re.compile(rb"\b(simd|loop|collapse|ordered|linear|lastprivate|copyprivate|inscan)\b")


def function_around(unit: ParsedUnit, offset: int) -> Node | None:
    """Of the loop at an offset, unless that is in a template or in a function within a function."""
    loop = unit.at(offset)
    if loop.kind not in _LOOPS or loop.cursor.semantic_parent is None:
        return None
    node = scope = loop.scope
    while scope.kind != "TRANSLATION_UNIT":
        is_local = scope is not node and scope.kind in _KINDS
        if "TEMPLATE" in scope.kind or is_local or scope.cursor.semantic_parent is None:
            return None
        scope = scope.scope
    return node if node.kind in _KINDS and node.span[0] <= offset < node.span[1] else None


class Function:
    def __init__(self, node: Node, build: Build) -> None:
        self.node, self.build = node, build

    def check_place(self, loop: Node) -> bool:
        """That a call may stand before the loop. Whether it lies in a parallel region."""
        head = self.node.unit.text_of(self.node.span[0], self.node.children[-1].span[0])
        if re.search(r"\bconst(expr|eval)\b", head):
            raise Refusal("its function is constexpr")
        is_parallel = False
        for node in (loop, *loop.ancestors()):
            if node is self.node or node.parent is None:
                break
            if node.kind not in _AROUND_LOOPS:
                raise Refusal("it lies in a lambda, a local class, an expression or under an attribute")
            before = [each.span[1] for each in node.parent.children if each.span[1] <= node.span[0]]
            for directive in self._directives(max(before, default=node.parent.span[0]), node.span[0]):
                is_region = (
                    node is not loop and _REGION.match(directive) and not _CLAIMS_MORE.search(directive)
                )
                if not (is_region or _STANDALONE.match(directive)):
                    raise Refusal(f"it lies under `{directive.decode(errors='replace').strip()[:40]}`")
                is_parallel = True
        return is_parallel

    def check_inside(self, loop: Node) -> None:
        for directive in self._directives(*loop.span):
            raise Refusal(f"it holds `{directive.decode(errors='replace').strip()[:40]}`")

    def _directives(self, start: int, end: int) -> list[bytes]:
        found = (each[0] for each in _DIRECTIVE.finditer(self.node.unit.preprocessed, start, end))
        return [each for each in found if self.build.has_openmp or not each.startswith(b"#pragma omp")]

    def can_name(self, declared: Node) -> bool:
        """Whether a global's plain name means that global throughout the function."""
        return (
            self.node.scope.kind == declared.scope.kind == "TRANSLATION_UNIT"
            and declared.span[1] < self.node.span[0]
            and declared.name not in self._local_names
        )

    def names_used_after(self, loop: Node) -> set[str]:
        """Outside the loop, in code that may run after it."""
        around = [node for node in loop.ancestors() if node.kind in _LOOPS]
        has_jumps = any(node.kind == "LABEL_STMT" for node in self.node.descendants())
        since = 0 if has_jumps else (around[-1] if around else loop).span[0]
        start, end = loop.span
        in_pragmas = {os.fsdecode(word) for each in self._directives(*self.node.span) for word in words(each)}
        return in_pragmas | {name for offset, name in self._words if since <= offset < start or offset >= end}

    @cached_property
    def _words(self) -> list[tuple[int, str]]:
        """All but members, from the text, since libclang's tree leaves out some parts of statements."""
        start, end = self.node.span
        text = mask(self.node.unit.preprocessed[start:end])
        return [(start + each.start(2), os.fsdecode(each[2])) for each in _WORD.finditer(text) if not each[1]]

    @cached_property
    def _uses(self) -> list[Node]:
        return [node for node in self.node.descendants() if node.kind == "DECL_REF_EXPR"]

    @cached_property
    def _local_names(self) -> set[str]:
        return {
            node.name for node in self.node.descendants() if node.kind.endswith(("_DECL", "_DECLARATION"))
        }

    @cached_property
    def escaping(self) -> set[Node]:
        """The variables that a pointer or a reference may lead to."""
        seen = {
            node.cursor.location.offset
            for node in self.node.descendants()
            if node.kind.endswith(("_DECL", "_REF_EXPR"))
        }
        unseen = {name for offset, name in self._words if offset not in seen}
        return {
            use.referenced
            for use in self._uses
            if use.name in unseen or _may_escape(use) or use.referenced.has_attributes
        }


def _may_escape(use: Node) -> bool:
    if use.unit.is_cxx and any(node.kind == "LAMBDA_EXPR" for node in use.ancestors()):
        return True
    node = use
    for parent in use.ancestors():
        if parent.is_implicit and (node.type.is_array or not parent.type.is_const):
            return False  # Its value is read.
        is_written = parent.operator in _WRITES and parent.children[0] is node
        if not (is_written or parent.is_implicit or _hands_on(parent)):
            is_discarded = parent.kind.endswith("_STMT") and "ASM" not in parent.kind
            is_kept = parent.kind in ("RETURN_STMT", "CXX_FOR_RANGE_STMT")
            return is_kept or not (is_discarded or parent.kind == "CXX_UNARY_EXPR")
        # In C an assignment is no lvalue, nor is `p++` in C++.
        if is_written and (not use.unit.is_cxx or (len(parent.children) == 1 and parent.is_postfix)):
            return False
        node = parent
    return True


def _hands_on(node: Node) -> bool:
    """Whether its result may be the operand itself, which it uses in no other way."""
    if node.kind == "CALL_EXPR":
        is_choice = node.name in ("min", "max") and len(node.arguments) == 2
        return is_choice and node.referenced.is_in_system_header
    return node.kind in ("PAREN_EXPR", "CONDITIONAL_OPERATOR") or node.operator == ","
