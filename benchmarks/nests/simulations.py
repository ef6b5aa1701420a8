"""Nests as simulations have them: neighbour lists, boundaries, residuals, strides and sweeps in a row."""

from collections.abc import Sequence
from dataclasses import replace

from benchmarks.nests.arrays import Array, Form, Subscript
from benchmarks.nests.counters import Loop, plus
from benchmarks.nests.idioms import IdiomNest
from benchmarks.nests.products import sum_of_products
from benchmarks.nests.statements import Lines, block
from benchmarks.nests.values import DOUBLE, FLOAT, INT, Value, bare


class SimulationNest(IdiomNest):
    def _write(self) -> Lines:
        self._real = self.random.choice((FLOAT, DOUBLE))
        self.types, self.oddness = (self._real,), 0.1
        shapes = {self._neighbours: 24, self._recurrence: 14, self._extreme: 16, self._boundaries: 24}
        shapes |= {self._siblings: 12, self._strides: 12, self._flagged: 10}
        return self.random.choices(list(shapes), list(shapes.values()))[0]()

    def _result(self, name: str, first: str) -> str:
        self._declare(Value(name, self._real), first, is_read_after=True)
        return name

    def _maths(self, function: str, *arguments: str) -> str:
        name = f"std::{function}" if self.has_library else function + "f" * (self._real == FLOAT)
        return f"{name}({', '.join(arguments)})"

    def _formula(self, *operands: str) -> str:
        value = sum_of_products(self.random, self._real, lambda: self.random.choice(operands)).text
        rounding = self.random.choice(("floor", "ceil", "trunc", "nearbyint", "round", "round"))
        forms = {
            value: 6,
            f"({value} / ({operands[0]} + 3))": 5,
            self._maths("sqrt", f"{value} + 2"): 3,
            self._maths(rounding, f"{operands[0]} * {self.random.choice(('3', '0.5f', '1e7f'))}"): 3,
            self._maths("pow", f"{operands[0]} - {operands[-1]}", "2"): 1,
            self._maths("fmin", self._maths("fmax", value, "-0.75f"), "1.5f"): 1,
        }
        return self.random.choices(list(forms), list(forms.values()))[0]

    def _neighbours(self) -> Lines:
        *outer, k = self._wide_loops(self.random.choice((1, 1, 2)))
        indices = self.new_array([*outer, k], INT, Form.FLAT)
        is_tested, width = self.chance(0.25), self.random.choice((1, 2, 3))

        def gathered(is_written: bool = False) -> list[str]:
            array = self.new_array([k], self._real, Form.FLAT)
            array.is_written = is_written
            texts = [plus(f"{width} * to" if width > 1 else "to", field) for field in range(width)]
            return [array.access(self.loops, [Subscript(each, lambda _: (0, 95))]) for each in texts]

        real, scale = self._real.name, f"alpha_{self._real.code}"
        totals = [
            self._result(f"total{field}", self.random.choice(("0", "-0.0f", scale))) for field in range(width)
        ]
        lines = [f"{real} d{field} = {scale} - {each};" for field, each in enumerate(gathered())]
        lines.append(f"{real} r = {' + '.join(f'd{field} * d{field}' for field in range(width))};")
        forms = ("{0} += {1};", "{0} += {1};", "{0} -= {1};", "{0} = {1} + {0};", "{0} = {0} / 2 + {1};")
        updates = [
            self.random.choice(forms).format(each, f"d{field} * pull") for field, each in enumerate(totals)
        ]
        updates += [f"{each} -= d{field} * pull;" for field, each in enumerate(gathered(True))] * self.chance(
            0.5
        )
        updates += [f"{self._at(outer, is_written=True)} += pull;"] * self.chance(0.15)
        updates += block("if (pull > 0.5f)", [f"{totals[0]} += r / 3;"]) * self.chance(0.2)
        updates += ["pull = pull / 3;", f"{self._at(self.loops, is_written=True)} = pull;"] * self.chance(0.2)
        arm = [f"{real} pull = 1 / (r + 0.25f) * {self._formula('r', 'd0')};", *updates]
        lines += self.random.choice(
            (
                arm,
                block("if (r < 1.5f)", arm),
                ["if (r > 2) continue;", *arm],
                block("if (r < 1)", arm) + block("else", [f"{totals[-1]} -= d0 / r;"]),
            )
        )
        index = f"int to = {self._touch(indices)}{'' if is_tested else ' & 31'};"
        return self._around(
            self.loops, [index, *(block("if (to >= 0 && to < 32)", lines) if is_tested else lines)]
        )

    def _recurrence(self) -> Lines:
        self._wide_loops(self.random.choice((1, 1, 2)))
        scale, real = f"alpha_{self._real.code}", self._real.name
        last, clock, total = (self._result(name, scale) for name in ("last", "clock", "total"))
        lines = [
            f"{real} now = {self._at(self.loops)}{self.random.choice(('', ' * clock', ' / (clock + 3)'))};"
        ]
        value = f"{self._formula('now', last, clock)} / (now + 3)"
        lines.append(
            self.random.choice(
                (f"{total} += {value};", f"{self._at(self.loops, is_written=True)} = {value};")
            )
        )
        updates = (
            f"{last} = now;",
            f"{last} = now;",
            f"{last} = now - {last} / 2;",
            f"if (now > 1) {last} = now;",
        )
        lines.insert(self.random.choice((1, 2, 2, 2)), self.random.choice(updates))
        steps = (f"{clock} += {scale};", f"{clock} *= 0.99f;", f"{clock} = {last};")
        lines.insert(self.random.randint(0, len(lines)), self.random.choice(steps))
        return self._around(self.loops, lines)

    def _extreme(self) -> Lines:
        self._wide_loops(self.random.choice((1, 2)))
        one, other = self._at(self.loops), self._at(self.loops)
        best = self._result("best", self.random.choice(("0", "0", "-0.0f", "-1", "9", self._at(()))))
        size = self._maths("fabs", f"{one} - {other}")
        value = self.random.choice((size, size, size, f"{one} * {one}", f"{size} / 3", one, f"-{size}"))
        beats, loses, name = self.random.choice(((">", "<", "max"), (">", "<", "max"), ("<", ">", "min")))
        forms = [
            f"if (size {beats} {best}) {best} = size;",
            f"if ({best} {loses}= size) {best} = size;",
            f"{best} = {best} {loses} size ? size : {best};",
            f"{best} = {best} {beats} size ? {best} : size;",
            f"{best} = {self._maths(f'f{name}', best, 'size')};",
            f"{best} = {self._maths(f'f{name}', 'size', best)};",
            *[f"{best} = std::{name}({best}, size);"] * self.has_library,
        ]
        lines = [f"{self._real.name} size = {value};", self.random.choice(forms)]
        lines += [f"{self._at(self.loops, is_written=True)} = {self._formula(one, other)};"] * self.chance(
            0.5
        )
        lines += [f"{self._result('total', '0')} += size / 3;"] * self.chance(0.15)
        return self._around(self.loops, lines)

    def _boundaries(self) -> Lines:
        *outer, j = self._wide_loops(self.random.choice((1, 2, 2)))
        if j.type.is_signed and self.chance(0.15):
            j = self.loops[-1] = replace(j, header=f"{j.name} = {j.size} - 1; {j.name} >= 0; {j.name}--")
        source, reach = self.new_array(self.loops, self._real), self.random.choice((1, 1, 1, 2))
        source.is_written = is_in_place = self.chance(0.15)
        target = self._touch(source) if is_in_place else self._at(self.loops, is_written=True)
        at, size, kind = j.name, j.size, j.type.name
        # With `% n`, the step back must stay above 0 for any length.
        back, forth = self.random.choice(
            (
                (f"({at} + {reach} * {size} - {reach}) % {size}", f"({at} + {reach}) % {size}"),
                (f"({at} - 1 + {size}) % {size}", f"({at} + 1) % {size}"),
                (
                    f"({at} >= {reach} ? {at} - {reach} : 0)",
                    f"({at} + {reach} < {size} ? {at} + {reach} : {at})",
                ),
                (f"({at} == 0 ? {size} - 1 : {at} - 1)", f"({at} != {size} - 1 ? {at} + 1 : 0)"),
                (f"({at} > 0 ? {at} - 1 : {at})", f"({at} > {size} / 2 ? {at} - 1 : {at})"),
            )
        )
        lines: Lines = []
        if self.chance(0.4):
            lines = [f"{kind} back = {back}, forth = {at} + 1;", f"if (forth >= {size}) forth = 0;"]
            back, forth = "back", "forth"
        if is_tested := self.chance(0.3):
            lines, back, forth = [], f"{at} - {reach}", f"{at} + {reach}"
        sides = [self._beside(source, outer, j, each) for each in (back, forth)]
        store = [f"{target} = {self._formula(*sides, self._touch(source))};"]
        if not is_tested:
            return self._around(self.loops, [*lines, *store])
        start = self.random.choice((f"{at} <= {reach - 1}", f"{at} < {reach}"))
        edge = " || ".join([start, f"{at} + {reach} >= {size}", *(f"{each.name} == 0" for each in outer)])
        ending = self.random.choice(
            ("continue;", f"{target} = 1; else", f"{{ {target} = 2; continue; }}", "")
        )
        lines = [f"if ({edge}) {ending}", *store] if ending else block(f"if (!({edge}))", store)
        return self._around(self.loops, lines)

    def _beside(self, array: Array, outer: Sequence[Loop], inner: Loop, text: str) -> str:
        rows = [self.shifted(each, 0) for each in outer]
        return array.access(self.loops, [*rows, Subscript(f"({text})", inner.span)])

    def _siblings(self) -> Lines:
        i, j = self._wide_loops(2)
        real, rows = self._real.name, self._at((i, j))
        between = self.new_array(self.random.choice(((j,), (i, j))), self._real, Form.FLAT)
        between.is_written = True

        def passed(by: int) -> str:
            return between.access(self.loops, [self.shifted(each, by * (each is j)) for each in between.axes])

        def sweep(number: int) -> Lines:
            near, total = passed(self.random.choice((1, 1, 1, 0, 2))), f"sum{number}"
            term = bare(
                sum_of_products(self.random, self._real, lambda: self.random.choice((rows, near, rows)))
            )
            if self.chance(0.6):
                held = [f"held = {term};", f"{passed(1)} += held;"]
                return self._for(j, held if self.chance(0.4) else [f"{passed(1)} = {term};"])
            ending = f"{self._at((i,), is_written=True)} = {total};"
            return [f"{real} {total} = 0;", *self._for(j, [f"{total} += {term};"]), ending]

        self._declare(Value("held", self._real), "1", self.chance(0.3))
        return self._for(
            i, [line for number in range(self.random.choice((2, 2, 3))) for line in sweep(number)]
        )

    def _strides(self) -> Lines:
        *outer, j = self._wide_loops(self.random.choice((1, 2)))
        at, size, half = j.name, j.size, self.random.choice(("{} / 2", "{} >> 1"))
        header, place = self.random.choice(
            (
                (f"{at} = 0; {at} + 1 < {size}; {at} += 2", half.format(at)),
                (f"{at} = 1; {at} + 1 < {size}; {at} += 2", half.format(at)),
                (f"{at} = 0; {at} + 1 < {size}; {at}++", at),
                (f"{at} = 0; {at} + 1 < {size}; {at} += shift + 1", at),
                (f"{at} = 0; {at} < {size}; {at} += shift + 1", at),
                (f"{at} = 0; {at} < {size} && {at} < limit; {at}++", at),
            )
        )
        j = self.loops[-1] = replace(j, header=header)
        source, target = (self.new_array(self.loops, self._real, Form.FLAT) for _ in range(2))
        target.is_written = True
        pair = [
            source.access(self.loops, [*(self.shifted(x, 0) for x in outer), self.shifted(j, by)])
            for by in (0, 1)
        ]
        if not outer or self.chance(0.5):
            return self._around(
                self.loops, [f"{self._beside(target, outer, j, place)} = {self._formula(*pair)};"]
            )
        # The strided loop goes around the other.
        self.arrays.remove(target)
        lines = self._for(outer[0], [f"sum += {self._formula(*pair)};"])
        return self._for(
            j, [f"{self._real.name} sum = 0;", *lines, f"{self._at((j,), is_written=True)} = sum;"]
        )

    def _flagged(self) -> Lines:
        """A flag chooses inner loops, or a call that generated code cannot make."""
        i, j = self._wide_loops(2)
        target, other = self._at((i,), is_written=True), self._at((i,))
        self.declarations.append("int flag = wanted;")
        lines = self._dot(j, target, self._at((i, j)), self._at((j,)))
        flag = self.random.choice(
            ("flag", "!flag", "shift > 1", "flag && shift", f"flag && {other} > 0", f"flag || {other} > 0")
        )
        foreign = [f"copy_bytes(&{target}, &{self._at(())}, 0);", f"{target} += 1;"]
        if self.chance(0.4):
            self._declare(Value("again", INT), "5", is_read_after=True)
            foreign = block("for (again = 0; again < 2; again++)", foreign)
            lines.append(f"{target} += again;")
        lines = self.random.choice(
            (
                [*lines, *block(f"if ({flag})", foreign)],
                [*block(f"if ({flag})", [f"{target} = {other};", "continue;"]), *lines],
                [*block(f"if ({flag})", [*lines, ";"]), *block("else", [f"{target} = {other};"])],
                [*block(f"if ({flag})", [*lines, ";"]), *block("else", foreign)],
            )
        )
        return self._for(i, [*lines, *["flag = !flag;"] * self.chance(0.15)])
