"""Nests whose outermost loop OpenMP shares among threads."""

from dataclasses import replace

from benchmarks.nests.counters import triangle
from benchmarks.nests.simulations import SimulationNest
from benchmarks.nests.statements import Lines, block
from benchmarks.nests.values import DOUBLE, FLOAT, INT, Value


class ThreadedNest(SimulationNest):
    def _write(self) -> Lines:
        self._real = self.random.choice((FLOAT, DOUBLE))
        self.types, self.oddness = (self._real,), 0.1
        threads, is_combined = self.random.choice((1, 2, 2, 3, 37)), self.chance(0.65)
        self.may_overlap = threads == 1
        i, *inner = self._wide_loops(self.random.choice((1, 2, 2, 3)))
        if self.chance(0.2):
            header = f"i = 1; i <= {i.size}; ++i"
            i = self.loops[0] = replace(i, header=header, least=1, top=0, span=lambda at: (1, at[i.size]))
        if inner and self.chance(0.25):
            inner[0] = self.loops[1] = triangle(self.random, "j", i)
        clauses = ["schedule(static)"] * self.chance(0.4) + ["nowait"] * (
            not is_combined and self.chance(0.8)
        )
        # Any more would add their totals in the order in which they end.
        has_total = is_combined and threads < 3 and self.chance(0.4)
        loop = self._around([i, *inner[:-1]], self._iteration(clauses, is_combined, has_total))
        if is_combined:
            return [f"#pragma omp parallel for num_threads({threads}) {' '.join(clauses)}", *loop]
        shared = [f"#pragma omp for {' '.join(clauses)}", *loop]
        return [f"#pragma omp parallel num_threads({threads})", *block("", shared)]

    def _iteration(self, clauses: list[str], is_combined: bool, has_total: bool) -> Lines:
        outer, inner, real = self.loops[:-1] or self.loops, self.loops[1:][-1:], self._real.name
        value = self._formula(self._at(self.loops[-2:]), self._at([self.loops[0], *inner]), "scale")
        self.declarations.append(f"{real} scale = alpha_{self._real.code};")
        clauses += ["firstprivate(scale)"] * self.chance(0.3)
        lines = [f"{real} sum = 0;", *self._around(inner, [f"sum += {value};"])]
        lines += ["if (i + 1 != i) sum /= 3;"] * self.chance(0.2)
        if self.chance(0.4):
            self._declare(Value("sum", self._real), "7", is_read_after=True)
            clauses.append("private(sum)")
            lines[0] = "sum = 0;"
        lines.append(f"{self._at(outer, is_written=True)} = sum;")
        if is_combined and self.chance(0.3):
            self._declare(Value("count", INT), "1000", is_read_after=True)
            clauses.append("reduction(+: count)")
            lines.append("count += sum > 0.5f;")
        if has_total:
            size, total = self._maths("fabs", "sum"), self._result("total", "0")
            operator, update = self.random.choice(
                (("+", "total += sum;"), ("max", f"if ({size} > total) total = {size};"))
            )
            clauses.append(f"reduction({operator}: {total})")
            lines.append(update)
        return lines
