"""Nests that go through functions, lambdas, containers and complex numbers."""

from collections.abc import Sequence

from benchmarks.nests.arrays import Array, Form, Subscript
from benchmarks.nests.counters import Loop, draw_loops
from benchmarks.nests.kernels import KernelNest
from benchmarks.nests.products import sum_of_products
from benchmarks.nests.statements import Lines, block
from benchmarks.nests.values import DOUBLE, FLOAT, bare

_NO_COLUMN = Subscript("", lambda _: (0, -1))


class IdiomNest(KernelNest):
    def _write(self) -> Lines:
        self._real = self.random.choice((FLOAT, DOUBLE))
        self.types, self.oddness = (self._real,), 0.1
        shapes = {self._dots: 20, self._rows_added: 12, self._updates: 16, self._complex: 40}
        shapes |= {self._lambdas: 16, self._points: 30, self._views: 12} if self.is_cpp else {}
        shapes |= {self._ranges: 30, self._sizes: 30} if self.has_library else {}
        return self.random.choices(list(shapes), list(shapes.values()))[0]()

    def _helper(self, result: str, parameters: str, lines: Lines) -> str:
        name = f"helper{len(self.helpers)}_{self.tag}"
        linkage = self.random.choice(("static ", "static inline ", ""))
        text = "\n".join([f"{linkage}{result} {name}({parameters})", "{", *(f"    {x}" for x in lines), "}"])
        self.helpers.append(text.replace("REAL", self._real.name))
        return name

    def _row_of(self, outer: Loop | None, along: Loop, is_written: bool = False) -> str:
        axes = [outer, along] if outer else [along]
        array = self.new_array(axes, self._real, self.random.choice((Form.FLAT, Form.TABLE)[: len(axes)]))
        array.is_written = is_written
        self._touch(array)
        if outer is None:
            return array.name
        array.access([outer], [self.shifted(outer, 0), _NO_COLUMN])
        return array.name + (
            f" + {outer.name} * {array.name}_1" if array.form is Form.FLAT else f"[{outer.name}]"
        )

    def _touch(self, array: Array) -> str:
        return array.access(array.axes, [self.shifted(axis, 0) for axis in array.axes])

    def _around(self, loops: Sequence[Loop], lines: Lines) -> Lines:
        for loop in reversed(loops):
            lines = self._for(loop, lines)
        return lines

    def _dots(self) -> Lines:
        *outer, k = self._wide_loops(self.random.choice((2, 3)))
        term = self.random.choice(
            ("{} * {}", "{} * {}", "({} - {}) * 0.75f", f"product_{self._real.code}({{}}, {{}})")
        )
        walks = (
            f"for ({k.type.name} k = 0; k < n; k++) sum += {term.format('x[k]', 'y[k]')};",
            f"for (; n > 0; n--, x++, y++) sum += {term.format('*x', '*y')};",
            "while (n-- > 0) sum += *x++ * *y++;",
        )
        ending = self.random.choice(
            (
                "return sum;",
                "return sum;",
                "return sum * 0.3f;",
                "return sqrt(sum);",
                "if (sum < 0) return 0; return sum;",
            )
        )
        walk = self.random.choice(walks)
        pointers = "const REAL x[], const REAL y[]" if walk is walks[0] else "const REAL *x, const REAL *y"
        dot = self._helper("REAL", f"{pointers}, {k.type.name} n", ["REAL sum = 0;", walk, ending])
        left, right = self._row_of(outer[0], k), self._row_of(outer[1] if outer[1:] else None, k)
        call, target = f"{dot}({left}, {right}, {k.size})", self._at(outer, is_written=True)
        forms = (
            *("{0} = {1};", "{0} += {1};", "{0} = {1} * {2} + {0};", "{0} = {1} / ({3} + 3);"),
            *("if ({1} > 0.5f) {0} = {2};", "{0} = {2} > 0 ? {1} : 0;"),
        )
        again = f"{dot}({left}, {left}, {k.size})"
        return self._around(
            outer, [self.random.choice(forms).format(target, call, self._at(outer[-1:]), again)]
        )

    def _rows_added(self) -> Lines:
        i, k, j = self._wide_loops(3)
        body = self.random.choice(
            (
                f"for ({j.type.name} j = 0; j < n; j++) y[j] += factor * x[j];",
                "for (; n > 0; n--) *y++ -= *x++ * factor;",
            )
        )
        factor = "const REAL &factor" if self.is_cpp and self.chance(0.5) else "REAL factor"
        add = self._helper("void", f"{j.type.name} n, {factor}, const REAL *x, REAL *y", [body])
        given = f"{j.size}, {self._at((i, k))}, {self._row_of(k, j)}, {self._row_of(i, j, is_written=True)}"
        return self._around((i, k), [f"{add}({given});"])

    def _updates(self) -> Lines:
        self.loops = draw_loops(self.random, self.random.choice((1, 2, 2)), False, self.oddness)
        target = self._at(self.loops[: self.random.choice((1, 2, 2))], is_written=True)
        sign, to = ("&", "total") if self.is_cpp and self.chance(0.7) else ("*", "*total")
        bodies = (
            f"if (x < 0) return; {to} += x * y;",
            f"if ({to} < x) {to} = x; else {to} -= y;",
            f"x *= y; {to} = {to} / 2 + x;",
            f"if (x > y) {{ {to} = y; return; }} y -= x; {to} += y * y;",
        )
        update = self._helper("void", f"REAL {sign}total, REAL x, REAL y", [self.random.choice(bodies)])
        second = target if self.chance(0.3) else self._at(self.loops[-1:])
        call = f"{update}({'&' * (sign == '*')}{target}, {self._at(self.loops)}, {second});"
        return self._around(self.loops, [call])

    def _lambdas(self) -> Lines:
        i, j = self._wide_loops(2)
        real, capture = self._real.name, self.random.choice("&&=")
        array = self.new_array((i, j), self._real, self.random.choice((Form.FLAT, Form.TABLE, Form.ACCESSOR)))
        scale = f"alpha_{self._real.code}"
        parameters, element = f"{i.type.name} i, {j.type.name} j", self._touch(array)
        head = f"auto at = [{capture}]({parameters}) {{ return {element} * {scale}; }};"
        # A lambda that copied it keeps the old value.
        changed = [f"{scale} += 1;"] * self.chance(0.4)
        body = [f"{real} sum = 0;", *self._for(j, [f"sum += at(i, j) * {self._at((j,))};"])]
        return [head, *changed, *self._for(i, [*body, f"{self._at((i,), is_written=True)} = sum + {scale};"])]

    def _points(self) -> Lines:
        i, j = self._wide_loops(2)
        name, real = f"point_{self.tag}", self._real.name
        made, constructors = self.random.choice(
            (
                ("{{{}, {}}}", ""),
                (f"{name}({{}}, {{}})", f"{name}(REAL a, REAL b) : x(a), y(b) {{}}"),
                (f"{name}({{}}, {{}})", f"{name}(REAL a, const REAL &b) : x(b), y(a - 1) {{}}"),
            )
        )
        given = self.random.choice((f"const {name} &", f"{name} "))
        members = (
            f"REAL x, y; {constructors}",
            f"{name} operator-({given}o) const {{ return {made.format('x - o.x', 'y - o.y')}; }}",
            f"{name} operator*(REAL by) const",
            f"{{ {name} r = *this; r.x *= by; r.y = r.y * by + x; return r; }}",
            f"{name} &operator+=({given}o) {{ x += o.y; y += o.x; return *this; }}",
            "REAL squared() const { return x * x + y * y; }",
        )
        self.helpers.append(f"struct {name} {{ {' '.join(members)} }};".replace("REAL", real))

        def point(axes: Sequence[Loop], is_written: bool = False) -> str:
            array = self.new_array(axes, self._real, Form.FLAT)
            array.fields, array.pair_type, array.is_written = array.fields * 2, name, is_written
            return self._touch(array)

        own, target = point((i,)), point((i,), is_written=True)
        term = self.random.choice(("d * (1 / (d.squared() + 1))", "d", "sum * 0.5f - d", f"{target} - d"))
        inner = [f"{name} d = {own} - {point((j,))};", f"sum += {term};"]
        inner += [self.random.choice(("d += d; sum += d;", f"d += {name}(d); sum = sum - d;"))] * self.chance(
            0.2
        )
        last = f"{target} {self.random.choice(('=', '+='))} sum;"
        return self._for(i, [f"{name} sum = {made.format(0, 1)};", *self._for(j, inner), last])

    def _views(self) -> Lines:
        i, j = self._wide_loops(2)
        name = f"view_{self.tag}"
        self.helpers.append(
            f"template <class T> struct {name} {{ T *first; long count; "
            "T &operator[](long at) const { return first[at]; } };"
        )
        view = self._helper(
            f"{name}<const REAL>", "const REAL *first, long count", ["return {first, count};"]
        )
        lines = [
            "REAL sum = 0;",
            "for (long at = 0; at < x.count; at++) sum += x[at] * y[at];",
            "return sum;",
        ]
        dot = self._helper("REAL", f"{name}<const REAL> x, const {name}<const REAL> &y", lines)
        views = (f"{view}({self._row_of(outer, j)}, {j.size})" for outer in (i, None))
        return self._for(i, [f"{self._at((i,), is_written=True)} = {dot}({', '.join(views)});"])

    def _vector(self, axes: Sequence[Loop], is_written: bool = False) -> Array:
        array = self.new_array(axes, self._real, Form.VECTOR)
        array.is_written, array.is_ragged = is_written, len(axes) > 1
        self._touch(array)
        if len(axes) > 1:
            array.access(axes[:1], [self.shifted(axes[0], 0), _NO_COLUMN])
        return array

    def _ranges(self) -> Lines:
        i, j = self._wide_loops(2)
        real, scale = self._real.name, f"alpha_{self._real.code}"
        is_stored = self.chance(0.5)
        rows = self._vector((i, j), is_stored).name
        value = bare(
            sum_of_products(self.random, self._real, lambda: self.random.choice(("@x", "@x", scale)))
        )
        line = f"@x = {value} / (@x + 3);" if is_stored else f"sum += {value} + @x;"
        kind = self.random.choice(
            ("auto &", f"{real} &") if is_stored else ("auto ", "const auto &", "double ")
        )
        inner = self.random.choice(
            (
                block(f"for ({kind}x : row)", [line.replace("@x", "x")]),
                block("for (auto it = row.begin(); it != row.end(); ++it)", [line.replace("@x", "(*it)")]),
                block(
                    "for (auto it = row.begin(), end = row.end(); it < end; it++)",
                    [line.replace("@x", "it[0]")],
                ),
            )
        )
        if not is_stored:
            inner = [f"{real} sum = 0;", *inner, f"{self._at((i,), is_written=True)} = sum;"]
        if self.chance(0.5):
            return self._for(i, [f"auto &row = {rows}[i];", *inner])
        return [f"{i.type.name} i = 0;", *block(f"for (auto &row : {rows})", [*inner, "i++;"])]

    def _sizes(self) -> Lines:
        i, j = self._wide_loops(2)
        rows, other = self._vector((i, j)).name, self._vector((j,)).name
        target, real = self._at((i,), is_written=True), self._real.name
        start, zero = f"{rows}[i].begin(), {rows}[i].end()", self.random.choice(("0.0", "0.0f", target))
        lines = self.random.choice(
            (
                [f"{target} = std::inner_product({start}, {other}.begin(), {zero});"],
                [f"{target} += std::accumulate({start}, {zero});"],
                [
                    f"{real} sum = 0;",
                    *block(
                        f"for (size_t j = 0; j < {rows}[i].size(); j++)",
                        [f"sum += {rows}[i][j] * {other}[j];"],
                    ),
                    f"{target} = sum;",
                ],
            )
        )
        return block(f"for (size_t i = 0; i < {rows}.size(); i++)", lines)

    def _complex(self) -> Lines:
        self.loops = draw_loops(self.random, self.random.choice((1, 2, 2)), False, self.oddness)
        real, is_class = self._real.name, self.has_library
        whole = f"std::complex<{real}>" if is_class else f"_Complex {real}"
        self.has_complex_numbers = True

        def element(axes: Sequence[Loop], is_written: bool = False) -> str:
            array = self.new_array(axes, self._real, Form.FLAT)
            array.fields, array.pair_type, array.is_written = array.fields * 2, whole, is_written
            return self._touch(array)

        scale = f"alpha_{self._real.code}"
        operands = [element(self.loops), element(self.loops[-1:]), "w"]
        made = f"{whole}({{0}}, {{1}})" if is_class else "({0} + {1} * 1.0fi)"
        unary = ("std::conj({})", "{}.real()", "std::imag({})", "std::norm({})") if is_class else ()
        conjugate, *halves = unary or ("~{}", "__real__ {}", "__imag__ {}")

        def number(depth: int) -> str:
            if not depth:
                return self.random.choice(operands)
            one, other = number(depth - 1), number(self.random.randrange(depth))
            half = self.random.choice((scale, f"({self.random.choice(halves).format(other)})"))
            forms = (
                *(f"({one} {sign} {other})" for sign in "***+-"),
                *(f"({one} {sign} {half})" for sign in "*/+-"),
                *(f"({half} {sign} {one})" for sign in "*-"),
                *(f"(-{one})", f"({conjugate.format(one)})", made.format(half, scale)),
            )
            return self.random.choice(forms)

        self.declarations.append(f"{whole} w = {made.format(scale, f'({real})0.75')};")
        value = f"{operands[0]} * {number(self.random.randrange(2))}" if self.chance(0.6) else number(2)
        if self.chance(0.2):
            twice = self._helper(whole, f"{whole} x, {whole} y", ["x *= y;", "return x + y;"])
            value = f"{twice}({value}, {operands[1]})"
        if len(self.loops) == 1 or self.chance(0.5):
            line = f"{element(self.loops, True)} {self.random.choice(('=', '+=', '-=', '*='))} {value};"
            test = f"if ({halves[0].format(operands[0])} > 0.25f)"
            return self._around(self.loops, block(test, [line]) if self.chance(0.2) else [line])
        start = f"{whole} sum;" if is_class else f"{whole} sum = 0;"
        inner = self._for(self.loops[1], [f"sum += {value};"])
        return self._for(self.loops[0], [start, *inner, f"{element(self.loops[:1], True)} = sum;"])
