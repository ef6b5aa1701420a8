"""Nests in which pointers and indices walk through the arrays."""

from dataclasses import dataclass, field

from benchmarks.nests.arrays import Array, Form, Subscript
from benchmarks.nests.counters import SIZE_NAMES, Sizes, size_of
from benchmarks.nests.expressions import Scope
from benchmarks.nests.heads import Head, draw_head
from benchmarks.nests.products import sum_of_products
from benchmarks.nests.statements import Lines, Nest, block
from benchmarks.nests.values import DOUBLE, FLOAT, INT, LONG, SIZE, UNSIGNED, Value, bare

_MOST_ARRAYS = 5


@dataclass
class _Level:
    head: Head
    before: Lines = field(default_factory=list)
    steps: Lines = field(default_factory=list)
    after: Lines = field(default_factory=list)
    elements: list[str] = field(default_factory=list)  # those that can be named again

    def around(self, body: Lines) -> Lines:
        head = self.head
        loop = block(head.opening, [*body, *head.leaving, *self.steps])
        return [*self.before, *head.before, *(block(head.guard, loop) if head.guard else loop), *self.after]


class WalkingNest(Nest):
    def _write(self) -> Lines:
        self._real = self.random.choice((FLOAT, DOUBLE))
        self.types = (self._real,)
        kind = self.random.choice((INT, INT, INT, LONG, SIZE, SIZE, UNSIGNED))
        self._levels = [
            _Level(draw_head(self.random, name, kind, size, name == "i"))
            for name, size in zip("ij"[: self.random.choice((1, 2, 2))], SIZE_NAMES, strict=False)
        ]
        self.loops = [each.head.loop for each in self._levels]
        for level in self._levels:
            self._open(level)
        outer, inner = self._levels[0], self._levels[-1]
        if outer is inner:
            return outer.around(self._body(inner))
        if self.chance(0.5):
            return outer.around(inner.around(self._body(inner)))
        line, total = self._scalar(Value("", self._real), Value("0", self._real))
        update = f"{total.text} {self.random.choice('++-')}= {self._products(inner)};"
        store = f"{self._element(outer, is_written=True)} {self.random.choice(('=', '+='))} {total.text};"
        return outer.around([line, *inner.around([update]), store])

    def _open(self, level: _Level) -> None:
        head = level.head
        for variable in head.variables:
            self._declare(variable, "77", self.chance(0.6))
        if not (head.variables or head.bound):  # The parameter itself counts down.
            self.read_after += [Value(head.loop.size, head.loop.type)] * self.chance(0.5)
        if len(head.variables) > 1:
            array = self._array(is_written=False)
            array.access((), [Subscript("", lambda at: (1, head.trips(at)))])
            level.elements.append(f"{array.name}[{head.variables[1].text}]")
        if head.bound:
            array = self._array(is_written=self.chance(0.3))
            array.access((), [Subscript("", lambda at: (0, head.trips(at) - 1))])
            name = self._pointer(array)
            level.before.append(f"const {array.element} *{name}_end = {array.name} + {head.loop.size};")
            head.opening = f"for ({name} = {array.name}; {name} {head.bound} {name}_end; {name}++)"
            level.elements.append(f"(*{name})")
            if array.is_written:
                level.steps.append(f"*{name} *= alpha_{self._real.code};")

    def _body(self, level: _Level) -> Lines:
        scope = Scope(tuple(each.head.loop for each in self._levels if each.head.has_counter))
        if level.head.has_counter and self.chance(0.3):
            return self._stores(scope)
        value, operator = self._products(level), self.random.choice(("=", "=", "+=", "-="))
        return [f"{self._element(level, is_written=True)} {operator} {value};"]

    def _products(self, level: _Level) -> str:
        def operand() -> str:
            known = [text for each in self._levels for text in each.elements]
            if len(self.arrays) < _MOST_ARRAYS - 1 and (not known or self.chance(0.6)):
                return self._element(level if self.chance(0.85) else self._levels[0], False, level)
            return self.random.choice((*known, *known, f"alpha_{self._real.code}"))

        return bare(sum_of_products(self.random, self._real, operand))

    def _array(self, is_written: bool) -> Array:
        array = self.new_array(self.loops[-1:], self._real, Form.FLAT)
        array.is_written = is_written
        return array

    def _pointer(self, array: Array) -> str:
        name = f"{array.name}_at"
        self.declarations.append(
            f"{'const ' * (not array.is_written)}{array.element} *{name} = {array.name};"
        )
        self.read_after += [Value(f"{name} - {array.name}", LONG)] * self.chance(0.5)
        return name

    def _element(self, level: _Level, is_written: bool, used_in: _Level | None = None) -> str:
        """An element of a new array, and another in each iteration of that level."""
        array = self._array(is_written)
        if level.head.has_counter and self.chance(0.3):
            return array.access([level.head.loop], [self.shifted(level.head.loop, 0)])
        if is_pointer := self.chance(0.6):
            name = self._pointer(array)
        else:
            name = f"{array.name}_at"
            self.declarations.append(f"{self.random.choice((INT, INT, LONG, SIZE)).name} {name} = 0;")
            self.read_after += [Value(name, LONG)] * self.chance(0.5)
        step = self.random.choice(("1", "1", "1", "1", "1", "2", "3", "shift", "shift"))
        is_embedded = step == "1" and used_in in (None, level) and self.chance(0.7)
        self._route(level, array, name, step, is_pointer, is_embedded)
        if is_embedded:
            return f"*{name}++" if is_pointer else f"{array.name}[{name}++]"
        level.steps.append(f"{name}++;" if step == "1" else f"{name} += {step};")
        text = f"*{name}" if is_pointer else f"{array.name}[{name}]"
        level.elements += [text] * (not is_written)
        return text

    def _route(
        self, level: _Level, array: Array, name: str, step: str, is_pointer: bool, is_embedded: bool
    ) -> None:
        """Says where each run of an inner loop starts, and makes the array long enough for the whole walk."""
        outer, size = self._levels[0], level.head.loop.size
        route = (
            "once" if level is outer else self.random.choice(("again", "carried", "carried", "gap", "rows"))
        )
        if route == "again":
            level.before.append(f"{name} = {array.name if is_pointer else 0};")
        elif route == "gap":
            level.after.append(f"{name} += shift;")
        elif route == "rows":
            self.declarations.append(f"long {array.name}_row = 0;")
            level.before.append(f"{name} = {f'{array.name} + ' * is_pointer}{array.name}_row;")
            outer.steps.append(f"{array.name}_row += {size} + 2;")

        def span(at: Sizes) -> tuple[int, int]:
            trips, stride = level.head.trips(at), size_of(step, at)
            steps = max(trips - bool(level.head.leaving and not is_embedded), 0)
            walked = steps * stride
            advance = {"carried": walked, "gap": walked + at["shift"], "rows": at[size] + 2}.get(route, 0)
            start = max(outer.head.trips(at) - 1, 0) * advance
            last = start + (trips - 1) * stride if trips else -1
            # A pointer may end just past the array, and no further.
            return 0, max(last, start + walked + at["shift"] * (route == "gap") - 1) if is_pointer else last

        array.access((), [Subscript("", span)])
