"""What the function around a nest allows."""

from __future__ import annotations

import os
import re
from collections import Counter
from functools import cached_property

from ctcc.loops.build import Build
from ctcc.loops.ir import Refusal
from ctcc.loops.read.head import LOOPS
from ctcc.loops.read.syntax import FUNCTIONS, Node, ParsedUnit, kind_of
from ctcc.loops.read.worksharing import Worksharing, under, worksharing
from ctcc.program.lexical import mask, words

_KINDS = (*FUNCTIONS, "FUNCTION_TEMPLATE")
_AROUND_LOOPS = (
    *(*LOOPS, "DO_STMT", "COMPOUND_STMT", "IF_STMT", "SWITCH_STMT", "CASE_STMT"),
    *("DEFAULT_STMT", "LABEL_STMT", "CXX_TRY_STMT", "CXX_CATCH_STMT"),
)
_BY_REFERENCE = re.compile(r"\[(\s*(&\s*\w*|this)\s*,?)*\]")
_WRITES = ("=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", "++", "--")
_WORD = re.compile(rb"((?<!\.)\.\s*|(?<!-)->\s*)?(?<![\w$])([A-Za-z_$\x80-\xff][\w$\x80-\xff]*)")
_DIRECTIVE = re.compile(rb"#pragma (?!(?:GCC|clang) diagnostic)[^\n]*|\[\[[^\n]*")
# Those after which no statement follows.
_STANDALONE = re.compile(rb"#pragma omp (barrier|taskwait|flush|taskyield)")
# Those whose threads each run the statements inside as they are written.
_REGION = re.compile(rb"#pragma omp (parallel|for|single|master|sections?|critical|task)\b")
_CLAIMS_MORE = re.compile(rb"\b(simd|loop|collapse|ordered|linear|lastprivate|copyprivate|inscan)\b")


def function_around(unit: ParsedUnit, offset: int) -> Node | None:
    """The outermost one, or its template, of the loop at an offset."""
    loop = unit.at(offset)
    if loop.kind not in LOOPS or loop.cursor.semantic_parent is None:
        return None
    node, scope = None, loop.scope
    while scope.kind != "TRANSLATION_UNIT":
        if scope.cursor.semantic_parent is None:
            return None
        node, scope = scope if scope.kind in _KINDS else node, scope.scope
    return _as_written(node, offset) if node and node.span[0] <= offset < node.span[1] else None


def _as_written(function: Node, offset: int) -> Node | None:
    """libclang may find the loop in one instance, though its text serves all."""
    written, template = function, function.template
    while template:
        found = template.definition or template
        written = found if found.span[0] <= offset < found.span[1] else written
        template = template.template
    is_own = written is not function or not function.template or re.match(r"template ?< ?>", function.text)
    return written if is_own else None


def lambda_around(node: Node) -> Node | None:
    return next((each for each in node.ancestors() if each.kind == "LAMBDA_EXPR"), None)


class Function:
    """For a template's instance, `pattern` is the template."""

    def __init__(self, node: Node, build: Build, pattern: Node | None = None) -> None:
        self.node, self.build, self.written = node, build, pattern or node
        self._escapes: dict[Node, bool] = {}

    def check_place(self, loop: Node) -> tuple[bool, Worksharing | None]:
        """That a call may stand before the loop. Whether threads run it, and its own directive."""
        if error := self.node.unit.error_in(self.written):
            raise Refusal(f"libclang cannot parse its function: {error}")
        if re.search(r"\bconst(expr|eval)\b", _head(self.written)):
            raise Refusal("its function is constexpr")
        is_parallel, own = False, None
        for node in (loop, *loop.ancestors()):
            if node is self.node or node.parent is None:
                break
            if node.parent.kind == "LAMBDA_EXPR":
                self._check_lambda(node.parent, loop)
                break
            if node.kind not in _AROUND_LOOPS:
                raise Refusal("it lies in a local class, in an expression or under an attribute")
            before = [each.span[1] for each in node.parent.children if each.span[1] <= node.span[0]]
            since = self.written.span[0] if node.parent is self.node else node.parent.span[0]
            directives = self._directives(max([since, *before]), node.span[0])
            is_parallel |= bool(directives)
            if (
                node is loop
                and directives
                and self.build.has_threads
                and not _STANDALONE.match(directives[-1][0])
            ):
                own = worksharing(directives.pop(), loop)
            for directive in (each[0] for each in directives):
                is_region = (
                    (node is not loop or own)
                    and _REGION.match(directive)
                    and not _CLAIMS_MORE.search(directive)
                )
                if not (is_region or _STANDALONE.match(directive)):
                    raise under(directive)
        return is_parallel, own

    def _check_lambda(self, closure: Node, loop: Node) -> None:
        around = [closure, *(each for each in closure.ancestors() if each.kind == "LAMBDA_EXPR")]
        if any(re.search(r"\b(auto|const(expr|eval))\b|\]\s*<", _head(each)) for each in around):
            raise Refusal("it lies in a generic or constexpr lambda")
        if any(each.kind in _KINDS and each is not self.node for each in closure.ancestors()):
            raise Refusal("it lies in a local class")
        # A call would stop the compiler from running the lambda itself, which it cannot with such a variable.
        names = (each for each in loop.descendants() if each.kind == "DECL_REF_EXPR")
        has_this = any(
            each.kind == "CXX_THIS_EXPR" or (each.kind == "MEMBER_REF_EXPR" and not each.children)
            for each in loop.descendants()
        )
        if not has_this and not any(
            is_captured(each.referenced, around[-1])
            and each.referenced.span[0] < around[-1].span[0]
            and (each.referenced.kind == "PARM_DECL" or not each.referenced.type.is_const)
            for each in names
        ):
            raise Refusal("it lies in a lambda and uses no capture, so the compiler might run it itself")

    def check_capture(self, declared: Node, closure: Node | None) -> None:
        """That a variable's name means at the nest what it does in a lambda that the nest calls."""
        is_named = closure and self._declarations[declared.name] == 1 and declared.span[0] < closure.span[0]
        if not (closure and is_named and (_BY_REFERENCE.match(closure.text) or self._is_fixed(declared))):
            raise Refusal(f"a lambda that it calls may have its own `{declared.name}`")

    def closure_in(self, owner: Node) -> Node | None:
        """The lambda that a variable of this function holds, if the use is in no lambda."""
        if owner.bare.kind != "DECL_REF_EXPR" or lambda_around(owner):
            return None
        declared = owner.bare.referenced
        given = declared.initialiser if declared.kind == "VAR_DECL" and declared.is_automatic else None
        while given and given.kind != "LAMBDA_EXPR":
            given = next((each for each in given.children if each.span == given.span), None)
        is_here = self.written.span[0] < declared.span[0] < self.written.span[1]
        return given if given and is_here and not re.search(r"mutable|\*\s*this", _head(given)) else None

    def check_inside(self, loop: Node) -> None:
        for directive in self._directives(*loop.span):
            raise Refusal(f"it holds `{directive[0].decode(errors='replace').strip()[:40]}`")

    def _directives(self, start: int, end: int) -> list[re.Match[bytes]]:
        found = _DIRECTIVE.finditer(self.node.unit.preprocessed, start, end)
        return [each for each in found if self.build.has_openmp or not each[0].startswith(b"#pragma omp")]

    def can_name(self, declared: Node) -> bool:
        """Whether a global's plain name means that global throughout the function."""
        return (
            self.node.scope.kind == declared.scope.kind == "TRANSLATION_UNIT"
            and kind_of(self.written.cursor.lexical_parent) == "TRANSLATION_UNIT"  # unlike a friend's
            and declared.span[1] < self.written.span[0]
            and declared.name not in (*self._declarations, *self._unseen)
        )

    def names_used_after(self, loop: Node) -> set[str]:
        """Outside the loop, in code that may run after it."""
        around = [node for node in loop.ancestors() if node.kind in (*LOOPS, "DO_STMT")]
        since = 0 if self._has_jumps else (around[-1] if around else loop).span[0]
        start, end = loop.span
        in_pragmas = {
            os.fsdecode(word) for each in self._directives(*self.written.span) for word in words(each[0])
        }
        return in_pragmas | {name for offset, name in self._words if since <= offset < start or offset >= end}

    @cached_property
    def _words(self) -> list[tuple[int, str]]:
        """All but members, from the text, since libclang's tree leaves out some parts of statements."""
        start, end = self.written.span
        text = mask(self.node.unit.preprocessed[start:end])
        return [(start + each.start(2), os.fsdecode(each[2])) for each in _WORD.finditer(text) if not each[1]]

    @cached_property
    def _nodes(self) -> list[Node]:
        return list(self.node.descendants())

    @cached_property
    def _has_jumps(self) -> bool:
        return any(node.kind == "LABEL_STMT" for node in self._nodes)

    @cached_property
    def _uses(self) -> dict[Node, list[Node]]:
        uses: dict[Node, list[Node]] = {}
        for node in self._nodes:
            if node.kind == "DECL_REF_EXPR":
                uses.setdefault(node.referenced, []).append(node)
        return uses

    @cached_property
    def _declarations(self) -> Counter[str]:
        kinds = ("_DECL", "_DECLARATION", "_PARAMETER")
        return Counter(node.name for node in self.written.descendants() if node.kind.endswith(kinds))

    @cached_property
    def _unseen(self) -> set[str]:
        """The names in parts of the text that libclang's tree leaves out."""
        # An instance's parameters lie where its template was first declared.
        nodes = (*self._nodes, *self.written.children)
        seen = {node.cursor.location.offset for node in nodes if node.kind.endswith(("_DECL", "_REF_EXPR"))}
        return {name for offset, name in self._words if offset not in seen}

    def _is_fixed(self, declared: Node) -> bool:
        """Whether it is a number or a pointer that keeps its first value."""
        if declared.type.is_aggregate or declared.type.is_reference or declared.name in self._unseen:
            return False
        return all(map(is_only_read, self._uses.get(declared, [])))

    def may_escape(self, declared: Node) -> bool:
        """Whether a pointer or a reference may lead to the variable."""
        if declared not in self._escapes:
            uses = self._uses.get(declared, [])
            is_hidden = bool(uses) and (declared.has_attributes or uses[0].name in self._unseen)
            self._escapes[declared] = is_hidden or any(map(_may_escape, uses))
        return self._escapes[declared]


def is_captured(declared: Node, closure: Node) -> bool:
    """Whether it is an automatic variable, and neither a parameter of the lambda nor declared in its body."""
    start = closure.span[0] if declared.kind == "PARM_DECL" else closure.children[-1].span[0]
    return declared.is_automatic and not start <= declared.span[0] < closure.span[1]


def is_only_read(use: Node) -> bool:
    user = next(node for node in use.ancestors() if node.kind != "PAREN_EXPR")
    is_copied = user.kind == "LAMBDA_EXPR" and "&" not in user.text.partition("]")[0]
    return user.is_implicit or is_copied


def _head(function: Node) -> str:
    return function.unit.text_of(function.span[0], function.children[-1].span[0])


def _may_escape(use: Node) -> bool:
    if use.unit.is_cxx and (closure := lambda_around(use)) and is_captured(use.referenced, closure):
        return True
    node = use
    for parent in use.ancestors():
        if parent.is_implicit and (node.type.is_array or not parent.type.is_const):
            # Its value is read, unless this node only marks where an initialiser's temporaries end.
            return parent.parent is not None and _may_bind_reference(parent.parent)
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


def _may_bind_reference(node: Node) -> bool:
    return node.kind in ("CONSTRUCTOR", "LAMBDA_EXPR") or (
        node.kind.endswith("_DECL") and node.type.is_reference
    )


def _hands_on(node: Node) -> bool:
    """Whether its result may be the operand itself, which it uses in no other way."""
    if node.kind == "CALL_EXPR":
        is_known = node.name in ("min", "max", "swap") and len(node.arguments) == 2
        swaps_more = is_known and node.name == "swap" and node.arguments[0].type.kind != "POINTER"
        return is_known and not swaps_more and node.referenced.is_in_system_header
    return node.kind in ("PAREN_EXPR", "CONDITIONAL_OPERATOR") or node.operator == ","
