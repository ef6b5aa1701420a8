"""Walks a function's syntax tree and notes what each loop does. Only loops are visited in full."""

from __future__ import annotations

import re

from ctcc.program.indices import add, field, read_polynomial, symbol, unwrapped
from ctcc.program.lexical import loop_keywords, words
from ctcc.program.limits import MAX_LOOP_DEPTH, check_limit
from ctcc.program.syntax import ELEMENT_TYPES, NODE_ROLES, OPERATOR_KINDS, function_kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tree_sitter import Node

    from ctcc.program.declarations import Declarations, Variable
    from ctcc.program.indices import Polynomial
    from ctcc.program.inlining import SmallFunctions

_REDUCING = {"+", "-", "*", "&", "|", "^"}
_ASSIGNED = rb"\b(\w+)[ )]*(?:[-+*/%&|^]?=(?!=)|\+\+|--|<<=|>>=)|(?:\+\+|--)[ (]*(\w+)"
_COMPARING = {"<", "<=", ">", ">=", "!="}


class MemoryAccess:
    """A use of memory: `base[subscripts...]`, perhaps with a field selected from the element."""

    __slots__ = ("base", "element", "in_record", "reads", "storage", "subscripts", "writes")

    def __init__(self, base: bytes, subscripts: list[Polynomial], in_record: bool) -> None:
        self.base, self.subscripts, self.in_record = base, subscripts, in_record
        self.element = self.storage = ""
        self.reads, self.writes = True, False


class LoopFacts:
    """What one loop does. Counts and accesses are its own; `assigned` covers inner loops too."""

    def __init__(self, offset: int, parent: LoopFacts | None) -> None:
        self.offset = offset
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 1
        self.children: list[LoopFacts] = []
        self.counts: dict[str, int] = {}
        self.accesses: list[MemoryAccess] = []
        self.callees: set[bytes] = set()
        self.assigned: set[bytes] = set()
        self.fresh: set[bytes] = set()  # given a value in each iteration before any use
        self.uses: dict[bytes, int] = {}
        self.steps: dict[bytes, Polynomial] = {}  # variables that move by the same amount each time
        self.updates: dict[bytes, tuple[bool, str, int]] = {}  # is it a reduction, element type, own uses
        self.counter = b""
        self.start: Polynomial | None = None
        self.bound: Polynomial | None = None
        self.comparison = ""
        self.wraps_one_loop = False
        self.can_take_pragma = True

    def count(self, name: str) -> None:
        self.counts[name] = self.counts.get(name, 0) + 1


class LoopReader:
    """Reads the loops of one function. `loops` is in source order."""

    def __init__(self, text: bytes, declarations: Declarations, small: SmallFunctions) -> None:
        self.loops: list[LoopFacts] = []
        self._text = text
        self._declarations = declarations
        self._small = small
        self._locals: dict[bytes, Variable] = {}
        self._values: dict[bytes, Polynomial] = {}
        # Work still to do, last first: a node to visit, or a step to take after the nodes above it.
        self._work: list[Node | Callable[[], None]] = []
        self._switches = self._conditions = 0
        self._visitors: dict[str, Callable[[Node], object]] = {
            kind: getattr(self, f"_visit_{role}") for kind, role in NODE_ROLES.items() if " " not in role
        }
        self._loop: LoopFacts

    def read(self, root: Node) -> None:
        keywords = loop_keywords(self._text)[::-1]
        body = self._text.find(b"){") + 1
        pending = [root]
        while pending and keywords:
            node = pending.pop()
            role = NODE_ROLES.get(node.type)
            if role == "loop" and not self._runs_once(node):
                self._values = {name: value for name, value in self._values.items() if not any(value)}
                self._enter_loop(node, None)
                self._drain()
                continue
            if role == "declaration":
                self._declare(node)
            while keywords and keywords[-1] < node.start_byte:
                keywords.pop()
            if node.start_byte < body or (keywords and keywords[-1] < node.end_byte):
                pending += reversed(node.named_children)

    def _drain(self) -> None:
        work, visitors, descend = self._work, self._visitors, self._descend
        while work:
            item = work.pop()
            if callable(item):
                item()
            else:
                visitors.get(item.type, descend)(item)

    def _descend(self, node: Node) -> None:
        self._work += node.named_children[::-1]

    def _variable(self, name: bytes) -> Variable:
        return self._locals.get(name) or self._declarations.find(name)

    def _polynomial(self, node: Node) -> Polynomial:
        return read_polynomial(node, self._text, self._values)

    def _declare(self, node: Node) -> None:
        """Note a declaration outside any loop. Only a `const` is sure to keep its value."""
        self._locals.update(self._declarations.read(node, self._text))
        if self._text.startswith((b"const", b"static const"), node.start_byte):
            for declarator in node.children_by_field_name("declarator"):
                if value := declarator.child_by_field_name("value"):
                    self._values[symbol(field(declarator, "declarator"), self._text)] = self._polynomial(
                        value
                    )

    def _runs_once(self, node: Node) -> bool:
        """`do ... while (0)` is how macros make a statement, not a loop."""
        return node.type == "do_statement" and symbol(field(node, "condition"), self._text) in (
            b"0",
            b"false",
        )

    def _visit_loop(self, node: Node) -> None:
        if self._runs_once(node):
            self._switches += 1  # a `break` in it leaves no loop
            self._work += (self._leave_switch, field(node, "body"))
        else:
            self._enter_loop(node, self._loop)

    def _enter_loop(self, node: Node, parent: LoopFacts | None) -> None:
        loop = self._loop = LoopFacts(node.start_byte, parent)
        check_limit(loop.depth, MAX_LOOP_DEPTH, "levels of loops")
        self.loops.append(loop)
        if parent and self._values:
            # A value from outside holds only for the first iteration if this loop changes it.
            for target, prefixed in re.findall(_ASSIGNED, self._text[node.start_byte : node.end_byte]):
                self._values.pop(target or prefixed, None)
        outer_state = self._switches, self._conditions
        self._switches = self._conditions = 0

        def leave() -> None:
            self._switches, self._conditions = outer_state
            for name in loop.assigned:
                self._values.pop(name, None)
            if parent:
                parent.children.append(loop)
                parent.assigned |= loop.assigned
                self._loop = parent

        body = field(node, "body")
        statements = body.named_children if body.type == "compound_statement" else [body]
        loop.wraps_one_loop = len(statements) == 1 and NODE_ROLES.get(statements[0].type) == "loop"
        self._work.append(leave)
        if node.type == "for_range_loop":
            self._read_range(node)
        else:
            self._read_header(node)
        self._work.append(body)

    def _read_range(self, node: Node) -> None:
        loop, container = self._loop, symbol(field(node, "right"), self._text)
        self._locals.update(self._declarations.read(node, self._text))
        loop.counter, loop.comparison, loop.bound = b"%d" % loop.offset, "<", {(container,): 1}
        loop.steps[loop.counter] = {(): 1}
        loop.assigned |= {loop.counter, *words(symbol(field(node, "declarator"), self._text))}
        access = MemoryAccess(container, [{(loop.counter,): 1}], in_record=False)
        access.element, access.storage = self._variable((words(container) or [b""])[-1])
        loop.accesses.append(access)

    def _read_header(self, node: Node) -> None:
        loop = self._loop
        starts = self._read_initialiser(node.child_by_field_name("initializer"))
        if update := node.child_by_field_name("update"):
            self._work.append(update)
        if (condition := node.child_by_field_name("condition")) is None:
            loop.can_take_pragma = False  # gcc: "missing loop condition"
            return
        condition = unwrapped(condition)
        # gcc warns that it is "ignoring loop annotation" if the condition branches.
        test = self._text[condition.start_byte : condition.end_byte]
        loop.can_take_pragma = condition.type != "declaration" and not any(
            map(test.count, (b"&&", b"||", b"?"))
        )
        comparison = field(condition, "operator").type if condition.type == "binary_expression" else ""
        if comparison not in _COMPARING:
            self._work.append(condition)
            return
        left, right = field(condition, "left"), field(condition, "right")
        if symbol(right, self._text) in starts and symbol(left, self._text) not in starts:
            left, right, comparison = right, left, comparison.translate(str.maketrans("<>", "><"))
        loop.counter = symbol(
            field(left, "argument") if left.type == "update_expression" else left, self._text
        )
        loop.start, loop.bound, loop.comparison = (
            starts.get(loop.counter),
            self._polynomial(right),
            comparison,
        )
        if left.type == "binary_expression":  # i + 4 <= n
            terms = self._polynomial(left)
            loop.counter = next((term[0] for term in terms if len(term) == 1), b"")
            loop.start = starts.get(loop.counter)
            loop.bound = add(loop.bound, add(terms, {(loop.counter,): 1}, -1), -1)
        self._work += (left, right)

    def _read_initialiser(self, initialiser: Node | None) -> dict[bytes, Polynomial]:
        starts = {}
        parts = [initialiser] if initialiser else []
        for part in parts:
            if part.type == "declaration":
                self._locals.update(self._declarations.read(part, self._text))
            if part.type in ("declaration", "comma_expression"):
                parts += part.named_children
            elif part.type in ("init_declarator", "assignment_expression"):
                target, value = part.named_children[0], part.named_children[-1]
                starts[(words(symbol(target, self._text)) or [b""])[-1]] = self._polynomial(value)
        for name in starts:
            self._values.pop(name, None)
        if self._loop.parent:
            self._loop.parent.fresh.update(starts)
        return starts

    def _visit_declaration(self, node: Node) -> None:
        variables = self._declarations.read(node, self._text)
        self._locals.update(variables)
        self._loop.fresh.update(variables)
        self._loop.assigned.update(variables)
        for name, declarator in zip(variables, node.children_by_field_name("declarator"), strict=False):
            self._values.pop(name, None)
            if value := declarator.child_by_field_name("value"):
                self._remember(name, value)
                self._work.append(value)

    def _remember(self, name: bytes, value: Node) -> None:
        """Keep the value of an integer or pointer, in case it is later used as an index."""
        element, storage = self._variable(name)
        if self._conditions or (storage == "scalar" and element in ("float", "double")):
            self._values.pop(name, None)
        else:
            self._values[name] = self._polynomial(value)

    def _visit_name(self, node: Node) -> None:
        name = self._text[node.start_byte : node.end_byte]
        self._loop.uses[name] = self._loop.uses.get(name, 0) + 1

    def _visit_ignored(self, node: Node) -> None:
        """Types, and the operand of sizeof, do nothing at run time."""

    def _visit_wrapper(self, node: Node) -> None:
        if node.named_child_count:
            self._work.append(unwrapped(node))

    def _visit_binary(self, node: Node) -> None:
        parts = node.children
        self._loop.count(OPERATOR_KINDS.get(parts[len(parts) // 2].type, "comparisons"))
        self._work += (unwrapped(parts[-1]), unwrapped(parts[0]))

    def _visit_assignment(self, node: Node) -> None:
        target, value = field(node, "left"), field(node, "right")
        operator = field(node, "operator").type[:-1]
        name = symbol(target, self._text)
        if operator:
            self._loop.count(OPERATOR_KINDS.get(operator, "additions"))
        if target.type != "identifier":
            self._store(target, reads=bool(operator))
        elif operator:
            self._update(name, operator, value, own_uses=0)
        elif name not in words(symbol(value, self._text)):
            if name not in self._loop.uses and not self._conditions:
                self._loop.fresh.add(name)
            self._loop.assigned.add(name)
            self._remember(name, value)
        else:
            self._update(name, *self._split_update(name, value), own_uses=1)
        self._work.append(value)

    def _split_update(self, name: bytes, value: Node) -> tuple[str, Node]:
        """For `x = x + y`, the operator and `y`."""
        if value.type == "binary_expression":
            left, operator, right = field(value, "left"), field(value, "operator").type, field(value, "right")
            if symbol(left, self._text) == name:
                return operator, right
            if symbol(right, self._text) == name and operator != "-":
                return operator, left
        return "", value

    def _visit_increment(self, node: Node) -> None:
        target = field(node, "argument")
        if target.type == "identifier":
            self._update(symbol(target, self._text), field(node, "operator").type[0], None, own_uses=0)
        else:
            self._loop.count("additions")
            self._store(target, reads=True)

    def _update(self, name: bytes, operator: str, operand: Node | None, own_uses: int) -> None:
        """Note that a variable gets a value that depends on its old one."""
        loop = self._loop
        element, storage = self._variable(name)
        element = element if storage == "scalar" else ""
        self._values.pop(name, None)
        loop.assigned.add(name)
        reduces, _, uses = loop.updates.get(name, (True, "", 0))
        moves_evenly = name in loop.steps or name not in loop.updates
        loop.updates[name] = (reduces and operator in _REDUCING, element, uses + own_uses)
        step = loop.steps.pop(name, {})
        if (
            moves_evenly
            and operator in ("+", "-")
            and not self._conditions
            and element not in ("float", "double")
        ):
            amount: Polynomial = self._polynomial(operand) if operand else {(): 1}
            loop.steps[name] = add(step, amount, 1 if operator == "+" else -1)

    def _store(self, target: Node, reads: bool) -> None:
        role = NODE_ROLES.get(target.type)
        if role not in ("access", "call"):
            self._work.append(target)
        elif access := self._visit_access(target) if role == "access" else self._visit_call(target):
            access.reads, access.writes = reads, True

    def _visit_access(self, node: Node) -> MemoryAccess | None:
        if self._text.startswith(b"&", node.start_byte):
            self._descend(field(node, "argument"))  # `&a[i]` computes an address and loads nothing
            return None
        member = b""
        through_pointer = False
        while node.type == "field_expression" and not through_pointer:
            member = member or symbol(field(node, "field"), self._text)
            through_pointer = field(node, "operator").type == "->"
            node = field(node, "argument")
        base, subscripts = self._address(node, through_pointer)
        if not subscripts:  # a member of a plain variable
            return None
        access = MemoryAccess(base, subscripts, in_record=bool(member))
        access.element, access.storage = self._variable((words(base) or [b""])[-1])
        if member := member or self._embedded_array(node):
            access.element = self._declarations.find(member)[0]
        self._loop.accesses.append(access)
        return access

    def _address(self, node: Node, through_pointer: bool) -> tuple[bytes, list[Polynomial]]:
        """The base and subscripts of `a[i][j]` or `*(p + i)`. Their parts are queued for a visit."""
        subscripts: list[Polynomial] = []
        while node.type == "subscript_expression" and not through_pointer:
            index = node.named_children[-1]
            subscripts.append(self._polynomial(index))
            self._work.append(index)
            is_embedded = self._embedded_array(node)
            node = field(field(node, "argument"), "argument") if is_embedded else field(node, "argument")
        if not subscripts and not through_pointer and node.type == "pointer_expression":
            node, through_pointer = field(node, "argument"), True
        self._work.append(node)
        subscripts = subscripts[::-1] or ([{}] if through_pointer else [])
        if not subscripts:
            return b"", []
        # The pointer is part of the first index, since it may move too.
        subscripts[0] = add(subscripts[0], self._polynomial(node))
        while node.type in ("binary_expression", "update_expression"):
            node = unwrapped(node.named_children[0])
        return symbol(node, self._text), subscripts

    def _embedded_array(self, node: Node) -> bytes:
        """`x` for `points[i].x[d]` where `x` is an array, which makes `d` one more dimension of `points`."""
        if (
            node.type != "subscript_expression"
            or (array := field(node, "argument")).type != "field_expression"
        ):
            return b""
        name = symbol(field(array, "field"), self._text)
        is_element = field(array, "operator").type == "." and field(array, "argument").type == node.type
        return name if is_element and self._declarations.find(name)[1] == "array" else b""

    def _visit_call(self, node: Node) -> MemoryAccess | None:
        """Note a call. That of an accessor is an access instead."""
        callee, arguments = field(node, "function"), field(node, "arguments")
        self._work.append(arguments)
        path = symbol(callee, self._text).partition(b"<")[0]
        name = (words(path) or [b""])[-1]
        accessors, count = self._small.accessors, arguments.named_child_count
        accessor = accessors.get((name, count))
        if (b"operator", count) in accessors and not accessor and self._is_object(name):
            accessor = accessors[b"operator", count]
        if accessor:
            values = [self._polynomial(argument) for argument in arguments.named_children]
            access = MemoryAccess(path, accessor.subscripts(values), in_record=False)
            access.element, access.storage = self._declarations.find((words(accessor.array) or [b""])[-1])
            self._loop.accesses.append(access)
            return access
        kind = function_kind(name)
        if kind == "math":
            self._loop.count("math_calls")
        elif kind not in ("simple", "free") and name not in self._small.names and name not in ELEMENT_TYPES:
            self._loop.count("calls")
            self._loop.callees.add(name)
        return None

    def _is_object(self, name: bytes) -> bool:
        return name == b"this" or name in self._locals or bool(self._declarations.statement(name))

    def _visit_branch(self, node: Node) -> None:
        self._loop.count("branches")
        condition, *arms = node.named_children
        self._work += (self._leave_branch, *reversed(arms), self._enter_branch, condition)

    def _enter_branch(self) -> None:
        self._conditions += 1

    def _leave_branch(self) -> None:
        self._conditions -= 1

    def _visit_switch(self, node: Node) -> None:
        self._switches += 1
        self._work.append(self._leave_switch)
        self._visit_branch(node)

    def _leave_switch(self) -> None:
        self._switches -= 1

    def _visit_case(self, node: Node) -> None:
        self._loop.count("cases")
        self._descend(node)

    def _visit_exit(self, node: Node) -> None:
        if node.type != "break_statement" or not self._switches:
            self._loop.count("exits")
        self._descend(node)
