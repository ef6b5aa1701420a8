"""Nests as numerical code has them: products of matrices, sweeps, pairs and seldom-taken arms."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from benchmarks.nests.arrays import Array, Form, Subscript
from benchmarks.nests.counters import SIZE_NAMES, Loop, draw_loops, plain_loop, plus, triangle
from benchmarks.nests.expressions import Scope
from benchmarks.nests.products import sum_of_products
from benchmarks.nests.statements import Lines, Nest, block
from benchmarks.nests.values import DOUBLE, FLOAT, INT, LONG, SIZE, Value, bare

# Around strips of 32 doubles and of 64 floats.
_AROUND_STRIPS = (32, 33, 35, 39, 40, 47, 63, 64, 65, 66, 71, 96, 101, 128, 131)


def _trimmed(loop: Loop, by: int) -> Loop:
    header = f"{loop.name} = 0; {loop.name} + {by} < {loop.size}; {loop.name}++"
    return replace(loop, header=header, top=-1 - by, span=lambda at: (0, at[loop.size] - 1 - by))


class KernelNest(Nest):
    def _write(self) -> Lines:
        self._real = self.random.choice((FLOAT, DOUBLE))
        self.types, self.oddness = (self._real,), 0.1
        shapes = (self._product, self._times_vector, self._sweep, self._pairs, self._seldom, self._fused)
        return self.random.choices((*shapes, self._stencil), (36, 10, 10, 16, 10, 14, 36))[0]()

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
        is_triangle = self.chance(0.3)
        j = self.loops[1] = triangle(self.random, "j", i) if is_triangle else j
        target = self._at((i, j), is_written=True)
        stored = self.arrays[-1]
        left, right = (
            self._at((k, i) if self.chance(0.2) else (i, k)),
            self._at((j, k) if self.chance(0.35) else (k, j)),
        )
        if self.chance(0.2):
            right = f"({right} - {self._at((j, k) if self.chance(0.5) else (k, j))})"
        if self.chance(0.5):
            lines = self._dot(k, target, left, right)
            if is_triangle and stored.form not in (Form.FIXED, Form.STATIC) and self.chance(0.4):
                lines.append(f"{stored.access((i, j), [self.shifted(j, 0), self.shifted(i, 0)])} = {target};")
            return self._for(i, self._for(j, lines))
        held = [f"{self._real.name} held = {left};"] * self.chance(0.4)
        inner = self._for(j, [self._update_by(target, "held" if held else left, right)])
        scaling = self._for(j, [f"{target} *= alpha_{self._real.code};"]) * self.chance(0.3)
        if self.chance(0.35):
            other = self._for(j, [self._update_by(self._at((k, j), True), left, self._at((i, j)))])
            return self._for(k, self._for(i, [*held, *inner, *other * self.chance(0.4)]))
        # The last line may read a row that a later iteration changes.
        later = stored.access((i, j), [self.shifted(i, self.random.choice((0, 0, 1))), self.shifted(j, 0)])
        ending = self._for(j, [f"{target} -= {later} / 4;"]) * self.chance(0.25)
        return self._for(i, [*scaling, *self._for(k, [*held, *inner]), *ending])

    def _stencil(self) -> Lines:
        """Sweeps in a time loop, which may trade its arrays."""
        *space, time = self._wide_loops(self.random.choice((2, 3, 3)))
        if len(space) == 1:
            self.large_sizes = (*_AROUND_STRIPS, 300, 515)
        time = self.loops[-1] = plain_loop("t", time.type, "q")
        trades = self.chance(0.4)
        form = self.random.choice((Form.SQUARE, Form.TABLE)) if len(space) > 1 else Form.FLAT
        arrays = [self.new_array(space, self._real, form if trades else None) for _ in range(3)]
        del arrays[self.random.choice((1, 2, 2, 2, 3)) + trades :], self.arrays[len(arrays) :]
        names = [f"now{index}" if trades else each.name for index, each in enumerate(arrays)]
        reach = self.random.choice((2, 2, 2, 2, 3, 4, 9))

        def at(index: int, loops: Sequence[Loop], shifts: Sequence[int]) -> str:
            subscripts = [self.shifted(loop, by) for loop, by in zip(loops, shifts, strict=True)]
            texts = [each.access(loops, subscripts) for each in (arrays if trades else [arrays[index]])]
            return texts[index * trades].replace(arrays[index].name, names[index], 1)

        lines = [f"{self._real.name} pace = alpha_{self._real.code} / ({time.name} + 2);"] * self.chance(0.3)
        scale = "pace" if lines else "0.25f"
        for number in range(self.random.choice((1, 1, 2) if trades else (1, 2, 2, 2, 3))):
            loops = [_trimmed(each, reach + self.random.choice((0, 0, 0, 1, 5))) for each in space]
            arrays[to := number % len(arrays)].is_written = True
            terms = (
                at(to - 1 if self.chance(0.85) else to, loops, [self.random.randint(0, reach) for _ in loops])
                for _ in range(self.random.randint(2, 4))
            )
            sweep = [f"{at(to, loops, [reach // 2] * len(loops))} = {scale} * ({' + '.join(terms)});"]
            for loop in reversed(loops):
                sweep = self._for(loop, sweep)
            lines += sweep
        return self._for(time, [*lines, *(self._trade(arrays, names) if trades else [])])

    def _trade(self, arrays: list[Array], names: list[str]) -> Lines:
        kind = self._real.name + (" **" if arrays[0].form is Form.TABLE else " *")
        for array, name in zip(arrays, names, strict=True):
            array.is_written = True
            self.declarations.append(f"{kind}{name} = {array.name};")
        if self.chance(0.5):
            self.read_after.append(Value(f"({names[0]} == {arrays[0].name})", INT))
        if self.has_library and self.chance(0.5):
            return [f"std::swap({one}, {other});" for one, other in pairwise(names)]
        moves = (f"{one} = {other};" for one, other in pairwise([*names, "spare"]))
        return [f"{kind}spare = {names[0]};", *moves]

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
