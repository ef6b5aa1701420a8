"""Reads a `for` statement into a Nest. What is not on these lists is a Refusal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import count, product

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.induction import with_closed_forms
from ctcc.loops.ir import (
    INT,
    LONG,
    POINTER,
    SELECT,
    Assign,
    Block,
    Const,
    Expr,
    For,
    If,
    Load,
    Nest,
    Op,
    Origin,
    Refusal,
    Statement,
    Type,
    Var,
    binary,
    can_raise,
    cast,
    integer,
    is_true,
)
from ctcc.loops.read import complex_numbers
from ctcc.loops.read.contraction import contracted
from ctcc.loops.read.expressions import Expressions, Meaning, branches, does_nothing
from ctcc.loops.read.function import Function
from ctcc.loops.read.head import LOOPS, RANGE_LOOP, Head, head_of, started, unit_step
from ctcc.loops.read.inlining import check_errno_order, inlined
from ctcc.loops.read.places import Local, Memory, Place, advanced, is_plain, moved, scalar_fields
from ctcc.loops.read.ranges import range_of
from ctcc.loops.read.syntax import Node
from ctcc.loops.read.variables import Variables
from ctcc.loops.read.worksharing import Worksharing, for_one_thread
from ctcc.loops.scalars import assigned, exposed, may_set_errno, surely_assigned
from ctcc.loops.walk import has_assumptions, parts, statements

MOST_DEPTH = 8
MOST_STATEMENTS = 150
# A loop this short, as over x, y and z, is written out, so that the loop around it is innermost.
_MOST_WRITTEN_OUT = 4
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!="}
_JUMPS = {"BREAK_STMT": "break", "RETURN_STMT": "return", "GOTO_STMT": "goto", "CONTINUE_STMT": "continue"}
_OTHER_CONTROL = {
    "DO_STMT": "a `do` loop",
    "SWITCH_STMT": "a `switch`",
    "LABEL_STMT": "a label",
}


class ReadNest(Struct, frozen=True):
    """`premises` are constant expressions of the source; `limits` are its text for the outer loop's ends."""

    nest: Nest
    premises: tuple[str, ...]
    limits: tuple[str, str] | None
    last_line: int
    worksharing: Worksharing | None


def read_nest(loop: Node, function: Function, line_of: Callable[[int], int]) -> ReadNest:
    is_shared, directive = function.check_place(loop)
    function.check_inside(loop)
    reader = _Reader(loop, function, line_of)
    body = tuple(reader.loop(loop))
    inputs = tuple(reader.variables.inputs.values())
    later, again = function.names_used_after(loop), exposed(body)
    wanted = {each.variable for each in inputs if each.text.split()[-1] in later or each.variable in again}
    if has_assumptions(body):
        # Where an assumption later fails, the user's loop may read any of them.
        wanted = {each.variable for each in inputs}
    outputs = frozenset(wanted & assigned(body))
    nest = Nest(inputs, outputs, body)
    head = range_of(loop) if loop.kind == RANGE_LOOP else head_of(loop)
    if directive:
        if loop.kind == RANGE_LOOP or not head.limits():
            raise Refusal("the limits of its OpenMP loop cannot be worked out before it")
        nest, directive = for_one_thread(nest, directive, loop, reader.variables.uses_thread_local)
    if is_shared and (unsure := nest.outputs - surely_assigned(body) - again):
        raise Refusal(f"another thread might set `{min(each.name for each in unsure)}` meanwhile")
    premises, last_line = tuple(reader.variables.premises), loop.unit.line_at(loop.span[1])
    return ReadNest(with_closed_forms(nest), premises, head.limits(), last_line, directive)


class _Reader:
    def __init__(self, root: Node, function: Function, line_of: Callable[[int], int]) -> None:
        self.variables = Variables(function)
        self._read = Expressions(self.variables)
        self._line_of = line_of
        self._offsets = [node.span[0] for node in root.descendants() if node.kind in LOOPS]
        self._depth = self._count = 0
        self._called = count(len(self._offsets))  # numbers for the loops of the functions that it calls

    def loop(self, node: Node) -> list[Statement]:
        if node.kind == RANGE_LOOP:
            return self._over_range(node)
        head = head_of(node)
        for start, step in product(head.starts, head.steps if head.before_test is None else ()):
            found, unit = started(start), unit_step(step)
            if found and unit and unit[0].referenced == found[0] and _is_counter(found[0], start, head):
                rest = replace(
                    head, starts=head.starts[:-1], steps=[each for each in head.steps if each is not step]
                )
                return self._counted(node, rest, start, unit)
        return self._uncounted(node, head)

    def _origin(self, node: Node, name: str) -> Origin:
        offset = node.span[0]
        number = self._offsets.index(offset) if offset in self._offsets else next(self._called)
        return Origin(number, self._line_of(offset), name, offset)

    def _over_range(self, node: Node) -> list[Statement]:
        source, new = range_of(node), self.variables.new
        first, trips = source.extent(self._read.place(source.whole))
        start, length = new(POINTER, source.element.name), new(LONG, "length")

        def iteration(index: Expr) -> list[Statement]:
            self._read.bound[source.position] = advanced(start, binary("*", index, Const(LONG, source.step)))
            return self._iteration(Head([], node, [], [source.element, *source.body]))

        if isinstance(trips, Const) and trips.value <= _MOST_WRITTEN_OUT and self._depth:
            bodies = (iteration(Const(LONG, index)) for index in range(int(trips.value)))
            return [Assign(start, first), *(each for body in bodies for each in body)]
        counter, origin = new(LONG, "trip"), self._origin(node, source.element.name)
        test = Op(INT, "<", (counter, length))
        loop = For(origin, counter, Const(LONG, 0), test, 1, tuple(iteration(counter)), None)
        return [Assign(start, first), Assign(length, trips), loop]

    def _counted(self, node: Node, head: Head, setting: Node, unit: tuple[Node, int]) -> list[Statement]:
        (name, step), block = unit, self._sequence(head.starts)
        declared, given = started(setting) or (name, name)
        place = None if setting.kind == "VAR_DECL" else self._read.meaning(name)
        if not (place is None or isinstance(place, Local)):
            raise Refusal(f"the counter `{name.name}` is global, or its address is taken")
        final, start, outer = (
            place.fields[place.offset] if place else None,
            self._read.value(given),
            self._read.bound.get(declared),
        )
        if (values := self._few_values(declared, start, head.test, step)) is not None and self._depth:
            for value in values[:-1]:
                self._read.bound[declared] = value
                block += self._iteration(head)
            block += [Assign(final, values[-1])] if final else []
        else:
            self._read.bound[declared] = counter = self.variables.new(start.type, declared.name)
            condition = _comparison(self._read.value(head.test), head.test)
            body = tuple(self._iteration(head))
            block.append(For(self._origin(node, declared.name), counter, start, condition, step, body, final))
        del self._read.bound[declared]
        self._read.bound |= {declared: outer} if outer else {}
        return block

    def _uncounted(self, node: Node, head: Head) -> list[Statement]:
        """What comes before the test runs once ahead of the loop, and then ends each iteration."""
        block, ahead = self._sequence(head.starts), self._sequence(head.before_test or [])
        if any(isinstance(each, For) for each in ahead):
            raise Refusal("it holds a `break`")
        with self._collecting() as effects:
            test = is_true(self._read.value(head.test))
        condition = _comparison(test if head.before_test is None else _negated(test), head.test)
        name = next((each.name for each in head.test.descendants() if each.kind == "DECL_REF_EXPR"), "while")
        body = (*effects, *self._iteration(head), *ahead)
        loop = For(
            self._origin(node, name),
            self.variables.new(LONG, "trip"),
            Const(LONG, 0),
            condition,
            1,
            body,
            None,
        )
        return [*block, *ahead, loop, *effects]

    @contextmanager
    def _collecting(self) -> Iterator[list[Assign]]:
        effects: list[Assign] = []
        self._read.effects = effects
        yield effects
        self._read.effects = None

    def _few_values(self, counter: Node, start: Expr, test: Node, step: int) -> list[Const] | None:
        """A short loop's counter in each iteration, and after the last."""
        if not isinstance(start, Const):
            return None
        values = []
        for trip in range(_MOST_WRITTEN_OUT + 1):
            values.append(integer(start.type, int(start.value) + trip * step))
            self._read.bound[counter] = values[-1]
            if not isinstance(holds := self._read.value(test), Const):
                return None
            if not holds.value:
                return values
        return None

    def _iteration(self, head: Head) -> list[Statement]:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise Refusal(f"it is more than {MOST_DEPTH} loops deep")
        block = [*self._sequence(head.body, ends_iteration=True), *self._sequence(head.steps)]
        self._depth -= 1
        return block

    def _sequence(self, nodes: list[Node], ends_iteration: bool = False) -> list[Statement]:
        block: list[Statement] = []
        for position, node in enumerate(nodes):
            if ends_iteration and (skipping := _before_continue(node)) is not None:
                before, test = self._with_calls(branches(node)[0])
                return [*block, *before, *self._choice(is_true(test), skipping, nodes[position + 1 :], True)]
            block += self._statement(node)
        return block

    def _statement(self, node: Node) -> list[Statement]:
        self._count += 1
        if self._count > MOST_STATEMENTS:
            raise Refusal(f"it has more than {MOST_STATEMENTS} statements")
        if node.kind in LOOPS:
            return self.loop(node)
        if does_nothing(node):
            return []
        is_discarded = node.kind == "CSTYLE_CAST_EXPR" and node.type.kind == "VOID"
        is_group = node.kind in ("COMPOUND_STMT", "DECL_STMT") or node.operator == "," or is_discarded
        if is_group or node.bare is not node:
            return self._sequence(node.children)
        if node.kind == "IF_STMT":
            condition, then, otherwise = branches(node)
            before, test = self._with_calls(condition)
            return [*before, *self._choice(is_true(test), [then], otherwise)]
        if node.kind in _JUMPS or node.kind in _OTHER_CONTROL:
            raise Refusal(f"it holds {_OTHER_CONTROL.get(node.kind) or f'a `{_JUMPS[node.kind]}`'}")
        with self._collecting() as effects, self._hoisting(node) as calls:
            block = self._declaration(node) if node.kind.endswith("_DECL") else self._assignment(node)
        return [*_joined(calls, block), *effects]

    def _choice(
        self, test: Expr, then: list[Node], otherwise: list[Node], ends_iteration: bool = False
    ) -> list[Statement]:
        """Where a flag decides on an arm that cannot be read, or one with loops, the guard tests it."""
        arms, refusals = list[list[Statement] | None](), []
        for nodes in (then, otherwise):
            state, bound = (self._read, self._depth), dict(self._read.bound)
            try:
                arms.append(self._sequence(nodes, ends_iteration))
            except Refusal as refusal:
                self._read, self._depth = state
                self._read.bound = bound
                self._read.effects = self._read.ahead = self._read.hoist = None
                arms.append(None)
                refusals.append(refusal)
        if arms[0] is not None and arms[1] is not None:
            try:
                return _branch(test, arms[0], arms[1])
            except Refusal as refusal:
                refusals.append(refusal)
        is_taken = arms[0] is not None and (arms[1] is None or _has_loops(arms[0]))
        given = {each.variable for each in self.variables.inputs.values()}
        kept, flag = arms[not is_taken], _flag_for(test, is_taken, given)
        if kept is None or flag is None:
            raise refusals[0]
        return [If(flag, (), assumed=refusals[0].reason), *kept]

    def _with_calls(self, node: Node) -> tuple[list[Statement], Expr]:
        """An expression, after the statements of the functions that it calls."""
        with self._hoisting(None) as calls:
            value = self._read.value(node)
        return _joined(calls, [If(value, ())])[:-1], value

    @contextmanager
    def _hoisting(self, statement: Node | None) -> Iterator[list[Block]]:
        calls: list[Block] = []
        caller = self._read

        def read_body(callee: Expressions, body: Node, result: Local | None) -> list[Statement]:
            self._read = callee
            block = self._until_return([body], result)
            self._read = caller
            return block

        def hoist(call: Node, definition: Node) -> Meaning:
            block, result = inlined(caller, call, definition, read_body, may_store=call is statement)
            calls.append(block)
            return result

        caller.ahead, caller.hoist = calls, hoist
        yield calls
        caller.ahead = caller.hoist = None

    def _until_return(self, nodes: list[Node], result: Local | None) -> list[Statement]:
        """What follows an `if` that may return goes into its arms."""
        block: list[Statement] = []
        for position, node in enumerate(nodes):
            rest = nodes[position + 1 :]
            if node.kind == "COMPOUND_STMT":
                return [*block, *self._until_return([*node.children, *rest], result)]
            if node.kind == "RETURN_STMT" and result and node.children:
                with self._hoisting(None) as calls:
                    own = self._initialised(result, node.children[0])
                return [*block, *_joined(calls, own)]
            if node.kind == "RETURN_STMT":
                unused = [each for each in node.children if each.text.replace(" ", "") != "*this"]
                return [
                    *block,
                    *self._sequence([each for each in unused if each.bare.kind != "DECL_REF_EXPR"]),
                ]
            if node.kind == "IF_STMT" and any(each.kind == "RETURN_STMT" for each in node.descendants()):
                condition, then, otherwise = branches(node)
                before, test = self._with_calls(condition)
                arms = [self._until_return([*arm, *rest], result) for arm in ([then], otherwise)]
                return [*block, *before, *_branch(is_true(test), *arms)]
            block += self._statement(node)
        return block

    def _declaration(self, declared: Node) -> list[Statement]:
        if not declared.is_automatic or declared.has_attributes:
            raise Refusal(f"it declares `{declared.name}`, which is not a plain variable")
        given, kind = declared.initialiser, declared.type
        if kind.is_reference and given:
            if isinstance(place := self._read.place(given), Local):
                self._read.bound[declared] = place
                return []
            address = self.variables.new(POINTER, declared.name)
            self._read.bound[declared] = Memory(address)
            return [Assign(address, place.address)]
        types = scalar_fields(kind) if kind.is_aggregate else {0: kind.scalar}
        local = Local({offset: self.variables.new(each, declared.name) for offset, each in types.items()})
        self._read.bound[declared] = local
        # A record of C's kind is left unset by the constructor that the compiler gives it.
        is_unset = given and given.kind == "CALL_EXPR" and given.text == declared.name and kind.clang.is_pod()
        return self._initialised(local, given) if given and not is_unset else []

    def _initialised(self, local: Local, given: Node) -> list[Statement]:
        if given.type.is_aggregate and not given.type.part:
            origin, fields = self._read.place(given), local.fields.items()
            return [Assign(each, self._read.cell(moved(origin, at), given, each.type)) for at, each in fields]
        halves = complex_numbers.parts_of(self._read, given)
        pairs = zip(local.fields.values(), halves, strict=False)
        return [Assign(each, cast(each.type, value or Const(each.type, 0.0))) for each, value in pairs]

    def _complex_assignment(self, node: Node, kind: Type) -> list[Statement]:
        read, (written, given) = self._read, node.children
        if node.operator == "=":
            value = complex_numbers.parts_of(read, given)
        else:
            value = complex_numbers.combined(read, node, node.operator[0])
        halves, target = complex_numbers.held(read, node, kind, value).fields, read.place(written)
        return [Assign(read.cell(moved(target, at), written, kind), half) for at, half in halves.items()]

    def _copy(self, target: Place, written: Node, source: Node) -> list[Statement]:
        """Through temporaries, since the target's address may rest on what is copied."""
        if not written.type.is_aggregate or written.type.is_array:
            raise Refusal(f"it copies {source.quoted}")
        origin, fields = self._read.place(source), scalar_fields(written.type)
        held = {offset: self.variables.new(kind, "field") for offset, kind in fields.items()}

        loaded, stored = self._read.cells(origin, source, fields), self._read.cells(target, written, fields)
        loads = [Assign(held[offset], loaded[offset]) for offset in fields]
        return [*loads, *(Assign(stored[offset], held[offset]) for offset in fields)]

    def _assignment(self, node: Node) -> list[Statement]:
        if node.kind == "CALL_EXPR" and node.name == "operator=" and is_plain(node.type):
            if not node.referenced.cursor.is_default_method():
                raise Refusal("it calls `operator=`")
            written, source = node.arguments
            return self._copy(self._read.place(written), written, source)
        if node.kind == "CALL_EXPR":
            if isinstance(unused := self._read.meaning(node), Place) or not may_set_errno(unused):
                return []
            raise Refusal(f"it calls `{node.name}`")
        operator = node.operator
        if operator not in ("=", "++", "--") and node.kind != "COMPOUND_ASSIGNMENT_OPERATOR":
            raise Refusal(f"it runs {node.quoted}")
        written, *given = node.children
        if written.type.part and given:
            return self._complex_assignment(node, written.type.part)
        if written.type.kind == "RECORD":
            return self._copy(self._read.place(written), written, given[0])
        block, value = self._operand(given[0]) if given else ([], Const(INT, 1))
        place: Meaning = self._read.place(written)
        assert isinstance(place, Place)
        target = self._read.cell(place, written)
        if operator != "=":
            symbol = operator[0] if not given else operator[:-1]
            value = self._updated(symbol, self._read.loaded(place, written), value, node)
            value = contracted(value, node, self.variables) if given else value
            value = self._read.converted(value, written.type, node)
        return [*block, Assign(target, cast(target.type, value))]

    def _operand(self, node: Node) -> tuple[list[Statement], Expr]:
        """The right side of an assignment, which may be an assignment itself."""
        inner = node.bare
        if inner.operator != "=" or inner.type.is_aggregate:
            return [], self._read.value(node)
        *before, last = self._assignment(inner)
        assert isinstance(last, Assign)
        held = self.variables.new(last.value.type, "value")
        value = self._read.converted(cast(inner.type.scalar, held), node.type, node)
        return [*before, Assign(held, last.value), Assign(last.target, held)], value

    def _updated(self, operator: str, old: Expr, operand: Expr, node: Node) -> Expr:
        if old.type == POINTER:
            return self._read.arithmetic(operator, old, operand, node)
        if operator in ("<<", ">>"):
            return binary(operator, cast(_common(old.type, INT), old), operand)
        common = reduce(_common, (old.type, operand.type, INT))
        return binary(operator, cast(common, old), cast(common, operand))


def _joined(ahead: list[Block], own: list[Statement]) -> list[Statement]:
    check_errno_order([*ahead, tuple(own)])
    return [*(each for block in ahead for each in block), *own]


def _common(first: Type, second: Type) -> Type:
    """By C's usual arithmetic conversions."""
    return max(first, second, key=lambda kind: (kind.is_float, kind.size, kind.kind == "unsigned"))


def _branch(condition: Expr, then: list[Statement], otherwise: list[Statement]) -> list[Statement]:
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    if _has_loops(then) or _has_loops(otherwise):
        raise Refusal("an inner loop runs only under a condition")
    return [If(condition, tuple(then), tuple(otherwise))]


def _before_continue(node: Node) -> list[Node] | None:
    """For an `if` with one arm, which ends in `continue`."""
    if node.kind != "IF_STMT" or len(node.children) != 2:
        return None
    arm = node.children[1].children if node.children[1].kind == "COMPOUND_STMT" else node.children[1:]
    return arm[:-1] if arm and arm[-1].kind == "CONTINUE_STMT" else None


def _has_loops(arm: list[Statement]) -> bool:
    return any(isinstance(each, For) for each in statements(tuple(arm)))


def _flag_for(test: Expr, holds: bool, given: set[Var]) -> Expr | None:
    """A condition on these integers and pointers alone, under which the test has that outcome."""
    if not any(part.type.is_float or (isinstance(part, Var) and part not in given) for part in parts(test)):
        return test if holds else binary("==", test, Const(INT, 0))
    match test:
        case Op(_, "?", (first, _, Const(value=0))) if not holds:
            return _flag_for(first, False, given)
        case Op(_, "?", (first, Const(value=1), _)) if holds:
            return _flag_for(first, True, given)
    return None


def _is_counter(declared: Node, start: Node, head: Head) -> bool:
    """An integer that is set last, that the test names, and that the test does not change."""
    kind = declared.type
    is_integer = (
        kind.kind not in ("BOOL", "ENUM", "POINTER") and not kind.is_array and not kind.scalar.is_float
    )
    tested = list(head.test.descendants())
    is_named = any(node.kind == "DECL_REF_EXPR" and node.referenced == declared for node in tested)
    return (
        is_integer
        and is_named
        and start is head.starts[-1]
        and not any(node.operator in ("++", "--") for node in tested)
    )


def _comparison(test: Expr, node: Node) -> Op:
    test = is_true(test)
    match test:
        # As in `i < end && i < n`. The second limit is then worked out even where the first ends the loop.
        case Op(_, "?", (Op(_, "<", (counter, one)), Op(_, "<", (same, other)), Const(value=0))) if (
            counter == same
        ):
            if not any(isinstance(part, Load) or can_raise(part) for part in parts(other)):
                test = binary("<", counter, Op(one.type, SELECT, (binary("<", one, other), one, other)))
    if (
        not isinstance(test, Op)
        or test.operator not in ("<", "<=", ">", ">=", "!=")
        or test.operands[0].type.is_float
    ):
        raise Refusal(f"the test {node.quoted} is not one comparison of integers or pointers")
    return test


def _negated(test: Expr) -> Expr:
    match test:
        case Op(operator="?", operands=(inner, Const(value=0), Const(value=1))):
            return inner
        case Op(operator=operator) if operator in _OPPOSITES:
            return replace(test, operator=_OPPOSITES[operator])
    return Const(INT, 0)
