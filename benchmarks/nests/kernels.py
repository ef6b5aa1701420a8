"""Nests as numerical code has them: products of matrices, sweeps, pairs and seldom-taken arms."""

from collections.abc import Sequence

from benchmarks.nests.arrays import Form, Subscript
from benchmarks.nests.counters import SIZE_NAMES, Loop, draw_loops, plain_loop, plus
from benchmarks.nests.expressions import Scope
from benchmarks.nests.products import sum_of_products
from benchmarks.nests.statements import Lines, Nest, block
from benchmarks.nests.values import DOUBLE, FLOAT, INT, LONG, SIZE, Value, bare

# Around strips of 32 doubles and of 64 floats.
_AROUND_STRIPS = (32, 33, 35, 39, 40, 47, 63, 64, 65, 66, 71, 96, 101, 128, 131)


class KernelNest(Nest):
    def _write(self) -> Lines:
        self._real = self.random.choice((FLOAT, DOUBLE))
        self.types, self.oddness = (self._real,), 0.1
        shapes = (self._product, self._times_vector, self._sweep, self._pairs, self._seldom, self._fused)
        return self.random.choices(shapes, (22, 14, 12, 22, 12, 18))[0]()

    def _wide_loops(self, depth: int) -> list[Loop]:
        self.large_sizes, self.most_iterations = _AROUND_STRIPS, 400_000
        kind, is_square = self.random.choice((INT, INT, LONG, SIZE)), self.chance(0.2)
        self.loops = [plain_loop("ijk"[x], kind, SIZE_NAMES[0 if is_square else x]) for x in range(depth)]
        return self.loops

    def _for(self, loop: Loop, lines: Lines) -> Lines:
        return block(f"for ({loop.type.name} {loop.header})", lines)

    def _at(self, axes: Sequence[Loop], is_written: bool = False) -> str:
        array = self.new_array(axes, self._real)
        array.is_written = is_written
        return array.access(axes, [self.shifted(axis, 0) for axis in axes])

    def _update_by(self, target: str, left: str, right: str) -> str:
        scaled = f"alpha_{self._real.code} * " * self.chance(0.2)
        forms = ("{0} += {1};",) * 4 + (
            "{0} -= {1};",
            "{0} = {0} + {1};",
            "{0} = {1} + {0};",
            "{0} = {1} - {0};",
        )
        return self.random.choice(forms).format(target, f"{scaled}{left} * {right}")

    def _dot(self, loop: Loop, target: str, left: str, right: str) -> Lines:
        if self.chance(0.4):
            start = [f"{target} = 0;"] * self.chance(0.5)
            return [*start, *self._for(loop, [self._update_by(target, left, right)])]
        return [
            f"{self._real.name} sum = {self.random.choice(('0', '0', target))};",
            *self._for(loop, [self._update_by("sum", left, right)]),
            f"{target} {self.random.choice(('=', '=', '+='))} sum;",
        ]

    def _product(self) -> Lines:
        i, j, k = self._wide_loops(3)
        target = self._at((i, j), is_written=True)
        left, right = (
            self._at((k, i) if self.chance(0.2) else (i, k)),
            self._at((j, k) if self.chance(0.35) else (k, j)),
        )
        if self.chance(0.6):
            return self._for(i, self._for(j, self._dot(k, target, left, right)))
        held = [f"{self._real.name} held = {left};"] * self.chance(0.4)
        inner = self._for(j, [self._update_by(target, "held" if held else left, right)])
        scaling = self._for(j, [f"{target} *= alpha_{self._real.code};"]) * self.chance(0.3)
        return self._for(i, [*scaling, *self._for(k, [*held, *inner])])

    def _times_vector(self) -> Lines:
        i, j = self._wide_loops(2)
        matrix = self._at((i, j) if self.chance(0.65) else (j, i))
        return self._for(i, self._dot(j, self._at((i,), is_written=True), matrix, self._at((j,))))

    def _sweep(self) -> Lines:
        """The inner loop goes down a column."""
        i, j = self._wide_loops(2)
        array = self.new_array((j, i), self._real)
        array.is_written = True
        array.form = Form.FLAT if array.form is Form.SQUARE else array.form
        down, across = self.random.choice(((0, 0), (1, 0), (1, 0), (0, 1), (1, 1), (1, -1)))
        target = array.access((i, j), [self.shifted(j, down), self.shifted(i, max(across, 0))])
        earlier = array.access((i, j), [self.shifted(j, 0), self.shifted(i, max(-across, 0))])
        operands = (earlier, self._at((j, i)), self._at(self.random.choice(((i,), (j,), (i, j)))))
        value = sum_of_products(self.random, self._real, lambda: self.random.choice(operands))
        return self._for(i, self._for(j, [f"{target} = {earlier} * 0.5f + {value.text} / 8;"]))

    def _pair(self, loops: Sequence[Loop], is_written: bool = False) -> list[str]:
        array = self.new_array(loops, self._real, Form.FLAT)
        array.is_written = is_written
        *rows, last = [self.shifted(loop, 0) for loop in loops]
        if self.chance(0.45):
            array.fields *= 2
            return [f"{array.access(loops, [*rows, last])}.{field}" for field in "xy"]

        def half(which: int) -> Subscript:
            text = plus(f"2 * {last.text}", which)
            return Subscript(text, lambda at: (2 * last.span(at)[0] + which, 2 * last.span(at)[1] + which))

        return [array.access(loops, [*rows, half(which)]) for which in (0, 1)]

    def _pairs(self) -> Lines:
        self.loops = draw_loops(self.random, self.random.choice((1, 1, 2)), False, self.oddness)
        targets = self._pair(self.loops, is_written=True)
        operands = self._pair(self.loops[-1:]) + (targets if self.chance(0.5) else self._pair(self.loops))
        self.random.shuffle(operands)
        lines: Lines = []
        if self.chance(0.6):
            lines = [f"{self._real.name} t{index} = {text};" for index, text in enumerate(operands)]
            operands = [f"t{index}" for index in range(len(operands))]
        operator = self.random.choice(("=", "=", "=", "+=", "-="))
        for target in self.random.sample(targets, 2 if self.chance(0.9) else 1):
            value = sum_of_products(self.random, self._real, lambda: self.random.choice(operands))
            lines.append(f"{target} {operator} {bare(value)};")
        for loop in reversed(self.loops):
            lines = self._for(loop, lines)
        return lines

    def _seldom(self) -> Lines:
        self.loops = draw_loops(self.random, self.random.choice((1, 2, 2)), False, self.oddness)

        def body(scope: Scope) -> Lines:
            target = self._at(scope.loops[: self.random.choice((1, 2, 2))], is_written=True)
            tested, other = Value(self._at(scope.loops), self._real), self.read(scope)
            # The driver's values are below 2, but for a few.
            condition = f"{tested.text} {self.random.choice(('> 1.9375f', '> 1.984375f', '== 0.5f', '> 4'))}"
            root = self.call("sqrt", self.random.choice((tested, tested, other))).text
            arm = self.random.choice((root, f"{other.text} / {tested.text}", f"{other.text} / {root}"))
            if self.chance(0.3):
                return [f"{target} += {condition} ? {arm} : {other.text};"]
            otherwise = block("else", [f"{target} -= {other.text} * {tested.text};"]) * self.chance(0.5)
            return block(f"if ({condition})", [f"{target} += {arm};"]) + otherwise

        return self._within(Scope(), self.loops, body)

    def _fused(self) -> Lines:
        self.loops = draw_loops(self.random, self.random.choice((1, 2, 2)), False, self.oddness)
        self.types = (FLOAT, DOUBLE) if self.chance(0.2) else self.types

        def body(scope: Scope) -> Lines:
            target = self._at(scope.loops[: self.random.choice((1, 2, 2))], is_written=True)

            def operand() -> str:
                return (self.read(scope) if self.chance(0.7) else self.leaf(scope)).text

            value = sum_of_products(self.random, self._real, operand)
            return [f"{target} {self.random.choice(('=', '+=', '-='))} {bare(value)};"]

        return self._within(Scope(), self.loops, body)
