"""The loops and statements of one random nest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from benchmarks.nests.arrays import Array, Form, Subscript
from benchmarks.nests.counters import MOST_ITERATIONS, Loop, draw_loops
from benchmarks.nests.expressions import Expressions, Row, Scope
from benchmarks.nests.values import (
    INT,
    LONG,
    Type,
    Value,
    bare,
    binary,
    common_type,
    converted,
    either,
    whole,
)

Lines = list[str]
Body = Callable[[Scope], Lines]

# Terms of this many bits can be added as often as a nest ever iterates.
_TERM_BITS = {INT: 16, LONG: 46}


class Nest(Expressions):
    def __init__(self, random: Random, tag: str, is_cpp: bool, has_library: bool) -> None:
        super().__init__(random, tag, is_cpp, has_library)
        self.loops: list[Loop] = []
        self.large_sizes: tuple[int, ...] = ()  # if not the usual ones
        self.most_iterations = MOST_ITERATIONS
        self.helpers: list[str] = []  # functions that it calls
        self.has_complex_numbers = False
        self.may_overlap = True  # its arrays
        self.declarations: Lines = []
        self.read_after: list[Value] = []
        self._declares_first = False
        self._scalars = 0
        self.lines = self._write()

    def _write(self) -> Lines:
        shapes = (self._map, self._carried, self._total, self._sum, self._accumulate, self._solve)
        write = self.random.choices(shapes, (25, 5 + 10 * self.oddness, 7 * self.oddness, 32, 22, 5))[0]
        depth = self.random.choices((1, 2, 3, 4), (12, 52, 29, 7))[0]
        depth = max(depth, 2) if write in shapes[3:] else depth
        self.loops = draw_loops(self.random, depth, write == self._solve or self.chance(0.1), self.oddness)
        self._declares_first = self.chance(0.08 if self.is_cpp else 0.25)
        if self._declares_first:
            for loop in self.loops:
                self._declare(Value(loop.name, loop.type), "77", self.chance(0.5))
        return write()

    def _map(self) -> Lines:
        return self._within(Scope(), self.loops, self._stores)

    def _accumulate(self) -> Lines:
        kept = self.random.sample(self.loops, self.random.randint(1, len(self.loops) - 1))

        def body(scope: Scope) -> Lines:
            lines: Lines = []
            for axes in (kept, self.some_axes(scope))[: self.random.choice((1, 1, 1, 2))]:
                array = self._output(axes)
                array.is_alone = any(each.can_overflow for each in array.fields)
                lines += self._update(scope, self._written(scope, array))
            return lines

        return self._within(Scope(), self.loops, body)

    def _sum(self) -> Lines:
        split = self.random.choice((len(self.loops) - 1, self.random.randrange(1, len(self.loops))))

        def body(scope: Scope) -> Lines:
            started = [self._start(scope) for _ in range(self.random.choice((1, 1, 1, 2)))]
            lines = [line for line, _ in started]
            lines += self._within(
                scope,
                self.loops[split:],
                lambda inner: [line for _, total in started for line in self._update(inner, total)],
            )
            result = started[0][1] if len(started) == 1 else self.combined(started[0][1], started[1][1])
            result = self.combined(result, self.leaf(scope)) if self.chance(0.4) else result
            lines.append(self._assign(self._written(scope, self._output(scope.loops)), result))
            if self.odd_chance(0.15):
                after = replace(scope, values=(*scope.values, started[0][1]))
                lines += self._within(after, self.loops[split:], self._stores)
            return lines

        return self._within(Scope(), self.loops[:split], body)

    def _total(self) -> Lines:
        total = _any_value("total", self.some_type())
        self._declare(total, "1", True)

        def body(scope: Scope) -> Lines:
            return self._update(scope, total) + (self._stores(scope) if self.chance(0.6) else [])

        return self._within(Scope(), self.loops, body)

    def _carried(self) -> Lines:
        """An array that is read where other iterations write it: recurrences, sweeps and wavefronts."""
        array = self._output(
            self.random.sample(self.loops, min(len(self.loops), self.random.choice((1, 2, 2, 3))))
        )
        if array.form is Form.SQUARE:
            array.form = Form.FLAT
        reach = self.random.choice((1, 1, 1, 2, 3, 4, 8, 16))
        moving = [axis for axis in array.axes if self.chance(0.6)] or array.axes[:1]

        def neighbour(scope: Scope, is_written: bool) -> Value:
            distances = (0,) if is_written else (0, 1, -1, reach, -reach, self.random.randint(-reach, reach))
            subscripts = [
                self.shifted(axis, max(reach - axis.least, 0) + self.random.choice(distances))
                if axis in moving
                else self.shifted(axis, 0)
                for axis in array.axes
            ]
            if not is_written and self.chance(0.08):
                subscripts[-1] = self.subscript(scope, array.axes[-1])
            return self.element(scope, array, subscripts)

        def body(scope: Scope) -> Lines:
            value, count = neighbour(scope, False), self.random.randint(1, 4)
            for _ in range(count - 1):
                value = binary(value, self.random.choice("++-"), neighbour(scope, False))
            value = binary(value, "/", whole(count + 1)) if value.type.is_real else value
            value = binary(value, "+", self.expression(scope, self.random.randrange(2)))
            lines = self._conditional(scope, [self._assign(neighbour(scope, True), value)])
            if self.chance(0.2):
                copy = self._assign(self._written(scope, self._output(scope.loops)), neighbour(scope, False))
                lines = [*lines, copy] if self.chance(0.5) else [copy, *lines]
            return lines

        return self._within(Scope(), self.loops, body)

    def _solve(self) -> Lines:
        """As in a substitution: the inner loop reads what the outer one writes."""
        *outer, inner = self.loops
        array = self._output(outer[-2:])
        if array.form is Form.SQUARE:
            array.form = Form.FLAT

        def subscripts(replaced: Loop | None) -> list[Subscript]:
            return [self.shifted(inner if axis == replaced else axis, 0) for axis in array.axes]

        def body(scope: Scope) -> Lines:
            line, total = self._start(scope)

            def step(within: Scope) -> Lines:
                known = self.element(within, array, subscripts(self.random.choice(array.axes)))
                return [self._add(total, "-=", binary(self.read(within), "*", known))]

            target = self.element(scope, array, subscripts(None))
            last = self._assign(target, binary(total, "/", whole(7)))
            return [line, *self._within(scope, [inner], step), last]

        return self._within(Scope(), outer, body)

    def _within(self, scope: Scope, loops: Sequence[Loop], body: Body) -> Lines:
        loop, *rest = loops
        scope = replace(scope, loops=(*scope.loops, loop))
        lines: Lines = []
        if rest and self.chance(0.12):
            lines, scope = self._row(scope, rest[-1])
        if self.chance(0.12 if rest else 0.2):
            value = self.expression(scope, self.random.randrange(2))
            line, scalar = self._scalar(converted(value, common_type(value.type, value.type)), value)
            lines, scope = [*lines, line], replace(scope, values=(*scope.values, scalar))
        lines += self._within(scope, rest, body) if rest else body(scope)
        header = loop.header if self._declares_first else f"{loop.type.name} {loop.header}"
        return block(f"for ({header})", lines)

    def _row(self, scope: Scope, column: Loop) -> tuple[Lines, Scope]:
        loop = scope.loops[-1]
        array = self.new_array([loop, column], form=self.random.choice((Form.FLAT, Form.TABLE, Form.FIXED)))
        row = Row(f"{array.name}_row", array, self.shifted(loop, 0))
        array.access(scope.loops, [row.subscript, Subscript("", lambda _: (0, -1))])
        start = f" + {loop.name} * {array.name}_1" if array.form is Form.FLAT else f"[{loop.name}]"
        line = f"const {array.element} *{row.name} = {array.name}{start};"
        return [line], replace(scope, rows=(*scope.rows, row))

    def _stores(self, scope: Scope) -> Lines:
        return [line for _ in range(self.random.choice((1, 1, 1, 2))) for line in self._store(scope)]

    def _store(self, scope: Scope) -> Lines:
        if self.odd_chance(0.1):
            condition, loop = self.narrowing(scope)
            scope = scope.replacing(loop)
            target = self._written(scope, self._output(scope.loops))
            return block(f"if ({condition})", [self._assign(target, self._term(scope))])
        target = self._written(scope, self._output(scope.loops))
        if self.odd_chance(0.12):
            condition, value = self.protected(scope)
            lines = block(f"if ({condition})", [self._assign(target, value)])
        else:
            value = self._term(scope)
            value = self.combined(target, value) if self.chance(0.3) else value
            lines = self._conditional(scope, [self._assign(target, value)])
        if len(lines) > 1 and self.chance(0.5):
            lines += block("else", [self._assign(target, self.expression(scope, 1))])
        return lines

    def _term(self, scope: Scope) -> Value:
        value = self.expression(scope, self.random.choice((1, 1, 1, 2, 2, 3)))
        if self.odd_chance(0.06):
            value = self.combined(value, self.steady_truncation(scope))
        return self.combined(scope.values[-1], value) if scope.values else value

    def _update(self, scope: Scope, total: Value) -> Lines:
        if self.chance(0.08):
            bits = _TERM_BITS.get(total.type)
            value, sign = self.fitted(self.expression(scope, 1), total.type, bits), self.random.choice("<>")
            if self.chance(0.5):
                return block(f"if ({value.text} {sign} {total.text})", [f"{total.text} = {bare(value)};"])
            return [f"{total.text} = {bare(either(f'({{0}} {sign} {{1}} ? {{0}} : {{1}})', value, total))};"]
        if self.odd_chance(0.1):
            condition, value = self.protected(scope)
            return block(f"if ({condition})", [self._add(total, "+=", value)])
        operators = ("+=", "+=", "+=", "-=", "+=" if total.type.is_real or total.type.can_overflow else "^=")
        return self._conditional(scope, [self._add(total, self.random.choice(operators), self._term(scope))])

    def _add(self, total: Value, operator: str, term: Value) -> str:
        term = self.fitted(term, total.type, _TERM_BITS.get(total.type, 30 if total.type.bits < 32 else None))
        if self.chance(0.15):
            return f"{total.text} = {total.text} {operator[0]} {term.text};"
        return f"{total.text} {operator} {bare(term)};"

    def _conditional(self, scope: Scope, lines: Lines) -> Lines:
        return block(f"if ({self.condition(scope)})", lines) if self.odd_chance(0.18) else lines

    def _assign(self, target: Value, value: Value) -> str:
        return f"{target.text} = {bare(self.fitted(value, target.type, self.bits.get(target.type)))};"

    def _output(self, loops: Sequence[Loop]) -> Array:
        array = self.new_array(self.ordered(loops[-3:]))
        array.is_written = True
        return array

    def _written(self, scope: Scope, array: Array) -> Value:
        return self.element(
            scope, array, None if self.odd_chance(0.3) else [self.shifted(x, 0) for x in array.axes]
        )

    def _start(self, scope: Scope) -> tuple[str, Value]:
        kind = self.some_type()
        first = self.fitted(self.read(scope), kind, _TERM_BITS.get(kind)) if self.chance(0.3) else whole(0)
        return self._scalar(_any_value("", kind), first)

    def _scalar(self, like: Value, first: Value) -> tuple[str, Value]:
        self._scalars += 1
        scalar = replace(like, text=f"t{self._scalars}")
        if not self._declares_first and self.chance(0.85):
            return f"{scalar.type.name} {scalar.text} = {bare(first)};", scalar
        self._declare(scalar, "5", self.chance(0.6))
        return f"{scalar.text} = {bare(first)};", scalar

    def _declare(self, scalar: Value, first: str, is_read_after: bool) -> None:
        self.declarations.append(f"{scalar.type.name} {scalar.text}{f' = {first}' if is_read_after else ''};")
        self.read_after += [scalar] * is_read_after


def _any_value(text: str, kind: Type) -> Value:
    return Value(text, kind, kind.low + kind.can_overflow, kind.high)


def block(head: str, lines: Lines) -> Lines:
    indented = [f"    {line}" for line in lines]
    is_one = sum(not line.startswith((" ", "}")) for line in lines) == 1
    return [head, *indented] if is_one else [f"{head} {{", *indented, "}"]
