"""What a loop reads and writes, and what must be true of its types for that account to be complete."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ctcc.program.jam.reader import Reader
from ctcc.program.jam.surroundings import Surroundings
from ctcc.program.jam.tree import (
    CONDITIONS,
    LOCATIONS,
    Assignment,
    Branch,
    Declaration,
    Expression,
    Loop,
    Statement,
    cast,
    require,
)
from ctcc.program.jam.type_tests import INTEGERS, POINTERS, REALS, TypeTests, is_among, size_of
from ctcc.program.jam.unrolling import with_short_loops_unrolled
from ctcc.program.jam.wavefront import is_wavefront

_MAX_ACCESSES = 32
_MAX_ADDRESS_PARTS = 200
_SCALARS = INTEGERS + POINTERS + REALS


@dataclass
class Access:
    """The uses of one location in one place. `stage` counts the body's inner loops and the runs between."""

    location: Expression
    loops: tuple[Loop, ...]
    stage: int
    number: int
    in_turn: bool
    stores: bool = False
    always_runs: bool = False
    always_stores: bool = False


class Nest:
    """Raises Unjammable unless the loop at `offset` qualifies.

    Lanes run `together` side by side, and then `in_turn` one after another. The second is empty unless an
    inner loop grows from lane to lane, as in a triangular solve: `common` is then what they all have of it.
    """

    def __init__(self, surroundings: Surroundings, offset: int) -> None:
        reader = Reader(surroundings, offset)
        self.loop = with_short_loops_unrolled(written := reader.loop(is_outermost=True))
        self.has_unrolled = self.loop != written
        self.lane = self.loop.counter
        self.types = TypeTests(surroundings)
        self.premises: dict[str, None] = {}  # an ordered set of constant expressions
        self.accesses: dict[tuple[Expression, tuple[Loop, ...], int], Access] = {}
        self.declared: dict[Expression, str] = {}  # the types of the variables declared inside
        self.borrowed: dict[Expression, None] = {}  # declared outside, yet set afresh in every iteration
        self.addressing: set[Expression] = set()  # the variables that addresses and bounds use
        self._plain = surroundings.plain_locals(surroundings.function_around(offset, reader.end), offset)
        statements = list(_flatten(self.loop.body))
        self.inner = [each for each in statements if isinstance(each, Loop)]
        self.counters = {each.counter for each in self.inner}
        self.innermost = [each for each in self.inner if each.innermost]
        self._writes = Counter(each.target for each in statements if isinstance(each, Assignment))
        self._writes.update(each.name for each in statements if isinstance(each, Declaration) and each.value)
        self._values: dict[Expression, Expression] = {}  # of the variables that are set only once
        self._loops: tuple[Loop, ...] = ()
        self._stage = 0
        self.together = self.loop.body
        self.in_turn: tuple[Statement, ...] = ()
        self.common: Loop | None = None
        self.handed_over: set[Expression] = set()  # the variables that have a value when turns begin
        self._calls: set[tuple[str, int, bool]] = set()  # name, stage, and whether lanes take turns at it
        require(not self.loop.innermost and self.lane not in self.counters)
        self._header(self.loop, set())
        require(not self.loop.bound.uses(self.lane))
        self._body()
        self.is_skewed = self._is_wavefront()
        require(not any(access.location in self.borrowed for access in self.accesses.values()))
        for access in self.accesses.values():
            is_fixed = access.stores and access.loops and not access.location.uses(self.lane)
            is_swept = self.is_skewed and is_fixed and access.location.uses(access.loops[0].counter)
            require(not is_fixed or is_swept or access.in_turn or self.is_shared(access))

    def accesses_in(self, loop: Loop) -> list[Access]:
        return [access for access in self.accesses.values() if access.loops[-1:] == (loop,)]

    def is_kept(self, access: Access) -> bool:
        """Whether each lane keeps a copy in a local, as the location stays put in an innermost loop."""
        loops = access.loops
        is_innermost = bool(loops) and loops[-1].innermost
        return self._may_be_held(access) and is_innermost and not access.location.uses(loops[-1].counter)

    def is_shared(self, access: Access) -> bool:
        """Whether all lanes update the same location in turn, and the one inner loop then moves on."""
        is_alone = len(access.loops) == 1 and access.loops[0].innermost and not self.is_kept(access)
        return self._may_be_held(access) and is_alone and not access.location.uses(self.lane)

    def is_accumulation(self, loop: Loop) -> bool:
        """Whether the loop only adds the lanes' terms to arrays that they share: c[k] += x * a[j][k]."""
        shared = {each.location for each in self.accesses_in(loop) if self.is_shared(each)}
        return bool(shared) and all(
            isinstance(each, Declaration)
            or (isinstance(each, Assignment) and self.resolved(each.target) in shared)
            for each in loop.body
        )

    def has_sum(self, loop: Loop) -> bool:
        """Whether something in the loop is updated in every iteration, and never set afresh."""
        updated = {each.target for each in loop.body if isinstance(each, Assignment)}
        fresh = {each[1] for each in loop.body if isinstance(each, Declaration) or each[2] == "="}
        return any(not self.resolved(each).uses(loop.counter) for each in updated - fresh)

    def _may_be_held(self, access: Access) -> bool:
        return access.always_stores and not access.in_turn and not self.is_skewed

    def lanes_collide(self) -> bool:
        """Whether every lane uses an array that all of them update, so that the test will likely fail."""
        looped = [
            each for each in self.accesses.values() if each.loops and each.loops[:1] != self.in_turn[:1]
        ]
        by_all = [each for each in looped if not each.location.uses(self.lane) and not self.is_skewed]
        arrays = Counter(each.location.operands[:1] for each in by_all)
        return any(each.stores and arrays[each.location.operands[:1]] > 1 for each in by_all)

    def reordered_calls(self) -> set[str]:
        """The functions called, unless the calls keep their order."""
        places = {(stage, in_order) for _, stage, in_order in self._calls}
        keep_order = len(places) == 1 and all(in_order for _, in_order in places)
        return set() if keep_order else {name for name, _, _ in self._calls}

    def trips(self, loop: Loop) -> str:
        """Text for the first lane's number of iterations, from the loop's start."""
        start = cast(self.type_of(loop.counter), self.resolved(loop.start)).text()
        bound = self.resolved(loop.bound).text()
        ends = [f"(unsigned long)(__typeof__({start} + {bound})){end}" for end in (bound, start)]
        span = " - ".join(ends if loop.sign == "+" else ends[::-1])
        return f"({start} {loop.comparison} {bound} ? {span} + {int('=' in loop.comparison)} : 0)"

    def type_of(self, name: Expression) -> str:
        return self.declared.get(name) or f"__typeof__({name.form})"

    def resolved(self, value: Expression) -> Expression:
        """The expression with variables that are set once replaced by their values."""
        if value in self._values:
            return cast(self.type_of(value), self.resolved(self._values[value]))
        return value._replace(operands=tuple(map(self.resolved, value.operands)))

    def unevaluated(self, value: Expression) -> str:
        """Text with the expression's type, for use outside the loop's body."""
        return value.text({name: f"(*({type_name} *)0)" for name, type_name in self.declared.items()})

    def _expect(self, value: Expression, classes: tuple[int, ...]) -> None:
        self.premises[self.types.is_plain(self.unevaluated(value), classes)] = None
        if value.kind == "cast":
            self.premises[f"sizeof({value.form[2 : value.form.rindex(')({})')]} *)"] = None

    def _expect_no_narrowing(self, value: Expression, result: Expression) -> None:
        """gcc 12 drops the rounding when it vectorises double to float to double across lanes."""
        if any(part.kind == "name" for part in value.parts()):
            old, new = self.unevaluated(value), self.unevaluated(result)
            are_real = f"{is_among(old, REALS)} && {is_among(new, REALS)}"
            self.premises[f"!({are_real} && {size_of(old)} > {size_of(new)})"] = None

    def _header(self, loop: Loop, ready: set[Expression]) -> None:
        counter = loop.counter
        require(loop.type_name or counter in self.declared or counter.form in self._plain)
        require(not self._writes[counter] and all(counter != outer.counter for outer in self._loops))
        if loop.type_name:
            self.premises[f"sizeof({loop.type_name} *)"] = None  # not a reference
        self._expect(counter, (1,))
        self.premises[f"sizeof({self.unevaluated(counter)}) >= sizeof(int)"] = None
        for limit in (loop.bound,) if loop is self.loop else (loop.start, loop.bound):
            self._fixed(limit, ready)
            self.premises[is_among(self.unevaluated(limit), INTEGERS)] = None
            may_grow = limit is loop.bound and self.in_turn and not self._loops and self._grows(loop)
            require(may_grow or not self.resolved(limit).uses(self.lane))

    def _grows(self, loop: Loop) -> bool:
        """Whether each lane has the iterations of the one before, and one more."""
        return loop.sign == self.loop.sign and self.resolved(loop.bound).rises_with(self.lane)

    def _body(self) -> None:
        ready: set[Expression] = set()
        for place, statement in enumerate(self.loop.body):
            if isinstance(statement, Loop) and statement.innermost and self._grows(statement):
                self.common, rest = self._cut(statement)
                self._block((self.common,), ready, False)
                self.together = (*self.loop.body[:place], self.common)
                self.in_turn = (rest, *self.loop.body[place + 1 :])
                self.handed_over = set(ready)
                self._block(self.in_turn, ready, False)
                return
            self._block((statement,), ready, False)

    def _cut(self, loop: Loop) -> tuple[Loop, Loop]:
        """At the first lane's bound. The guard sees that some iterations lie before it."""
        bound = self.resolved(loop.bound).replaced({self.lane: Expression("first lane", self.lane.form)})
        after = Expression(loop.sign, f"({{}} {loop.sign} {int('=' in loop.comparison)})", (bound,))
        return loop._replace(bound=bound), loop._replace(start=after)

    def _is_wavefront(self) -> bool:
        if self.common or len(self.inner) != 1:
            return False
        (inner,) = self.inner
        accesses = self.accesses_in(inner)
        moving = [each.location for each in accesses if each.stores and each.location.uses(inner.counter)]
        return is_wavefront(self.loop, inner, moving, [each.location for each in accesses])

    def _block(self, body: tuple[Statement, ...], ready: set[Expression], is_conditional: bool) -> None:
        """`ready` holds the variables that this iteration has surely set."""
        for statement in body:
            if isinstance(statement, Loop):
                require(not is_conditional)
                if statement.type_name:
                    self.declared[statement.counter] = statement.type_name
                self._header(statement, ready)
                self._stage += not self._loops and not self.in_turn
                self._loops += (statement,)
                self._block(statement.body, ready | {statement.counter}, False)
                self._loops = self._loops[:-1]
                self._stage += not self._loops and not self.in_turn
            elif isinstance(statement, Branch):
                self._read(statement.condition, ready, is_conditional)
                then, otherwise = set(ready), set(ready)
                self._block(statement.then, then, True)
                self._block(statement.otherwise, otherwise, True)
                ready |= then & otherwise
            elif isinstance(statement, Declaration):
                self.declared[statement.name] = statement.type_name
                self._expect(cast(statement.type_name, Expression("number", "0")), _SCALARS)
                if statement.value:
                    self._assign(Assignment(0, statement.name, "=", statement.value), ready, is_conditional)
            else:
                self._assign(statement, ready, is_conditional)

    def _assign(self, assignment: Assignment, ready: set[Expression], is_conditional: bool) -> None:
        _, target, operator, value = assignment
        require(target.kind in ("name", *LOCATIONS) and target not in self.counters)
        self._read(value, ready, is_conditional)
        self._expect_no_narrowing(value, target)
        if operator != "=":
            self._read(target, ready, is_conditional)
        elif target.kind == "name" and target.form in self._plain and not is_conditional:
            self.borrowed[target] = None
        if target in self.declared or target in self.borrowed:
            # The last lane leaves its value behind, so it must set the variable whenever another lane does.
            require(target in self.declared or target in ready or not is_conditional)
            self._expect(target, _SCALARS)
            ready.add(target)
            if self._writes[target] == 1 and len(list(self.resolved(value).parts())) < _MAX_ADDRESS_PARTS:
                self._values[target] = value
        else:
            self._expect(target, REALS)
            access = self._access(target, ready, is_conditional)
            access.stores = True
            access.always_stores |= not is_conditional

    def _read(self, value: Expression, ready: set[Expression], is_conditional: bool) -> None:
        if value in self.declared or value in self.borrowed or value in self.counters:
            require(value in ready)
        elif value.kind in ("&x", "size"):
            self._fixed(value, ready)
        elif value.kind in LOCATIONS or (value.kind == "name" and value != self.lane):
            self._expect(value, _SCALARS)
            if value.kind == "name":
                self.premises[f"{size_of(value.form)} > 1"] = None  # a reference to a byte may alias a real
            if value.kind != "name" or value.form not in self._plain or self._writes[value]:
                self._access(value, ready, is_conditional)
        else:
            if value.kind == "call":
                in_order = bool(self.in_turn) or not self._loops
                self._calls.add((value.form.partition("(")[0], self._stage, in_order))
            if value.kind == "cast":
                self._expect(value, _SCALARS)
                self._expect_no_narrowing(value.operands[0], value)
            for index, operand in enumerate(value.operands):
                self._read(operand, ready, is_conditional or (index > 0 and value.kind in CONDITIONS))

    def _access(self, location: Expression, ready: set[Expression], is_conditional: bool) -> Access:
        self._address(location, ready)
        place, loops = self.resolved(location), self._loops
        # What stays put in the rest of the cut loop was used in its common part, so the address is sound.
        if loops and loops == self.in_turn[:1] and not place.uses(loops[0].counter):
            loops = ()
        key = (place, loops, self._stage)
        access = self.accesses.setdefault(key, Access(*key, len(self.accesses), bool(self.in_turn)))
        access.always_runs |= not is_conditional
        require(len(self.accesses) <= _MAX_ACCESSES)
        return access

    def _address(self, location: Expression, ready: set[Expression]) -> None:
        if location.kind == "name":
            return
        require(location.kind in (*LOCATIONS, "size"))
        base = location.operands[0]
        text = self.unevaluated(base)
        if location.kind == ".":
            require(base not in self.declared)
            self._address(base, ready)
            return
        pointer = "0" if location.kind == "size" else self.types.is_plain(text, POINTERS)
        vector = self.types.is_vector(text) if location.kind in ("[]", "size") else "0"
        self.premises[f"({pointer} || {vector})"] = None
        if base.kind in LOCATIONS:
            self._address(base, ready)
        elif base.kind != "name" or base in self.declared or self._writes[base]:
            self._fixed(base, ready)
        for index in location.operands[1:]:
            self._fixed(index, ready)

    def _fixed(self, value: Expression, ready: set[Expression]) -> None:
        """Demands a value that the counters alone decide: no store to a real can change it."""
        if value in self.declared or (self._writes[value] and value.kind == "name") or value in self.counters:
            require(value in ready and (value in self._values or value in self.counters))
            self.addressing.add(value)
            if value in self._values:
                self._expect(value, INTEGERS + POINTERS)
                self._fixed(self._values[value], ready)
        elif value.kind in ("&x", "size"):
            self._address(value.operands[0] if value.kind == "&x" else value, ready)
        elif value.kind in ("name", *LOCATIONS):
            self._expect(value, INTEGERS + POINTERS)
            self.premises[f"{size_of(self.unevaluated(value))} > 1"] = None  # bytes alias anything
            self._address(value, ready)
        else:
            if value.kind in ("number", "cast", "call"):
                self._expect(value, INTEGERS + POINTERS)
            for operand in value.operands:
                self._fixed(operand, ready)


def _flatten(body: tuple[Statement, ...]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        if isinstance(statement, Loop):
            yield from _flatten(statement.body)
        elif isinstance(statement, Branch):
            yield from _flatten(statement.then + statement.otherwise)
