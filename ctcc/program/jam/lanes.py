"""The body of a loop, written out for several iterations at once."""

from collections.abc import Callable, Mapping
from itertools import groupby

from ctcc.program.jam.nest import Access, Nest
from ctcc.program.jam.tree import Assignment, Branch, Declaration, Expression, Loop, Statement
from ctcc.program.jam.vectors import Vectors
from ctcc.program.jam.wavefront import SKEW

Line = tuple[int, str]  # the offset of the statement that it stands for, and its text
# With more rows than this in one loop, a compiler has too many overlaps to test, and will not vectorise it.
ACCUMULATING_LANES = 4


class Lanes:
    """`pragmas` gives the directives for the inner loop at an offset."""

    def __init__(self, nest: Nest, count: int, pragmas: Callable[[int], list[str]]) -> None:
        self._nest, self._pragmas, self._count = nest, pragmas, count
        # After each lane's names come those for whichever lane has its turn.
        self._names: list[dict[Expression, str]] = []
        for lane in range(count + 1):
            # The last lane uses the borrowed variables themselves, and so leaves its values in them.
            own = {*nest.declared, *(nest.borrowed if lane < count - 1 else ())} - nest.counters
            self._names.append({name: f"ctcc_{name.form.removeprefix('ctcc_')}_{lane}" for name in own})
            step = lane if lane < count else "ctcc_turn"
            self._names[lane][nest.lane] = f"({nest.lane.form} {nest.loop.sign} {step})"
        self._held: list[dict[Expression, str]] = [{} for _ in self._names]  # locations held in locals

    def lines(self) -> list[Line]:
        """One group, which leaves the counter as it is."""
        nest, loop = self._nest, self._nest.loop
        copies = [
            f"{nest.type_of(name)} {names[name]};"
            for name in nest.borrowed
            for names in self._names
            if name in names
        ]
        return [
            *((loop.offset, line) for line in copies),
            *self._block(nest.together),
            *(self._in_turn() if nest.in_turn else ()),
        ]

    def alone(self) -> list[Line]:
        """The first lane's iteration, as the user wrote it."""
        return self._one_lane(self._nest.loop.body, 0)

    def _in_turn(self) -> list[Line]:
        """One copy of the statements, in a loop over the lanes."""
        nest, turn = self._nest, self._count
        saves, restores = [], []
        declared = [each.name for each in nest.together if isinstance(each, Declaration)]
        for number, name in enumerate(
            each for each in (*declared, *nest.borrowed) if each not in nest.counters
        ):
            variable = f"{nest.declared.get(name, '')} {self._text(name, turn)}"
            if name in nest.handed_over:
                values = ", ".join(self._text(name, lane) for lane in range(self._count))
                saves.append(f"{nest.type_of(name)} ctcc_saved{number}[] = {{{values}}};")
                restores.append(f"{variable} = ctcc_saved{number}[ctcc_turn];")
            elif name in declared:
                restores.append(f"{variable};")
        header = f"int ctcc_turn; for (ctcc_turn = 0; ctcc_turn < {self._count}; ctcc_turn++) {{"
        opening = _at(nest.loop, "{", *saves, header, *restores)
        return opening + self._one_lane(nest.in_turn, turn) + _at(nest.loop, "} }")

    def _skewed(self, loop: Loop) -> list[Line]:
        """Each lane joins in some steps after the one before, and ends as much later."""
        nest, counter = self._nest, loop.counter.form
        lines = _at(
            loop,
            f"{{ {nest.declared.get(loop.counter, '')} {counter} = {nest.resolved(loop.start).text()};",
            f"const __typeof__({counter}) ctcc_first = {counter};",
            f"int ctcc_t, ctcc_trips = (int){nest.trips(loop)};",
            f"for (ctcc_t = 0; ctcc_t < ctcc_trips + {SKEW * (self._count - 1)}; ctcc_t++) {{",
        )
        for lane in range(self._count):
            step = f"(ctcc_t - {SKEW * lane})"
            is_running = f"(unsigned){step} < (unsigned)ctcc_trips"
            lines += _at(loop, f"if ({is_running}) {{ {counter} = ctcc_first {loop.sign} {step};")
            lines += self._one_lane(loop.body, lane) + _at(loop, "}")
        return lines + _at(loop, "}", f"{counter} = ctcc_first {loop.sign} ctcc_trips; }}")

    def _text(self, value: Expression, lane: int, others: Mapping[Expression, str] = {}) -> str:
        held = self._held[lane]
        places = {part: held[place] for part in value.parts() if (place := self._nest.resolved(part)) in held}
        return value.text({**self._names[lane], **places, **others})

    def _block(self, body: tuple[Statement, ...]) -> list[Line]:
        """Lanes take turns at each run of statements between loops, which keeps the order within it."""
        lines = []
        for _, group in groupby(
            body, lambda statement: statement.offset if isinstance(statement, Loop) else -1
        ):
            run = tuple(group)
            if isinstance(run[0], Loop):
                lines += self._skewed(run[0]) if self._nest.is_skewed else self._loop(run[0])
            else:
                lines += [line for lane in range(self._count) for line in self._one_lane(run, lane)]
        return lines

    def _one_lane(self, body: tuple[Statement, ...], lane: int) -> list[Line]:
        lines = []
        for statement in body:
            offset = statement.offset
            if isinstance(statement, Branch):
                lines.append((offset, f"if ({self._text(statement.condition, lane)}) {{"))
                lines += [*self._one_lane(statement.then, lane), (offset, "} else {")]
                lines += [*self._one_lane(statement.otherwise, lane), (offset, "}")]
            elif isinstance(statement, Loop):
                counter, declared = statement.counter.form, self._nest.declared.get(statement.counter, "")
                test = f"{counter} {statement.comparison} {self._text(statement.bound, lane)}"
                lines.append((offset, f"{{ {declared} {counter} = {self._text(statement.start, lane)};"))
                lines.append((offset, f"for (; {test}; {counter}{statement.sign * 2}) {{"))
                lines += [*self._one_lane(statement.body, lane), (offset, "} }")]
            elif isinstance(statement, Declaration) and statement.name not in self._nest.counters:
                value = f" = {self._text(statement.value, lane)}" if statement.value else ""
                lines.append((offset, f"{statement.type_name} {self._text(statement.name, lane)}{value};"))
            elif isinstance(statement, Assignment):
                target, value = self._text(statement.target, lane), self._text(statement.value, lane)
                lines.append((offset, f"{target} {statement.operator} {value};"))
                place = self._nest.resolved(statement.target)
                if place in self._held[lane] and place.uses(self._nest.lane):
                    lines.append((offset, f"{place.text(self._names[lane])} = {target};"))
        return lines

    def _all_lanes(self, statement: Statement) -> list[Line]:
        """One statement, with every load ahead of every store so that the compiler may use vectors."""
        lanes = range(self._count)
        if not isinstance(statement, Assignment) or statement.target.kind == "name":
            return [line for lane in lanes for line in self._one_lane((statement,), lane)]
        loads, stores = [], []
        for lane in lanes:
            place = statement.target.text(self._names[lane])
            local = self._held[lane].get(self._nest.resolved(statement.target))
            if not local:
                local = f"ctcc_new{lane}"
                loads.append(f"__typeof__({place}) {local}{f' = {place}' * (statement.operator != '=')};")
            loads.append(f"{local} {statement.operator} {self._text(statement.value, lane)};")
            stores.append(f"{place} = {local};")
        return _at(statement, "{", *loads, *stores, "}")

    def _loop(self, loop: Loop) -> list[Line]:
        width = ACCUMULATING_LANES if self._nest.is_accumulation(loop) else self._count
        groups = (range(self._count)[first : first + width] for first in range(0, self._count, width))
        return [line for lanes in groups for line in self._loop_of(loop, lanes)]

    def _loop_of(self, loop: Loop, lanes: range) -> list[Line]:
        nest, counter, accesses = self._nest, loop.counter.form, self._nest.accesses_in(loop)
        start, bound = (nest.resolved(limit).text() for limit in (loop.start, loop.bound))
        test = f"{counter} {loop.comparison} {bound}"
        header = _at(loop, *self._pragmas(loop.offset), f"for (; {test}; {counter}{loop.sign * 2}) {{")
        lines = _at(loop, f"{{ {nest.declared.get(loop.counter, '')} {counter} = {start};", f"if ({test}) {{")
        kept = self._factors(loop) if nest.is_accumulation(loop) else filter(nest.is_kept, accesses)
        lines += _at(loop, *(line for access in kept for line in self._keep(access, lanes)))
        if shared := [access for access in accesses if nest.is_shared(access)]:
            lines += header + self._sharing(loop, shared, lanes)
        elif loop.innermost:
            lines += self._in_vectors(loop, header) + header
            lines += [line for statement in loop.body for line in self._all_lanes(statement)]
        else:
            lines += header + self._block(loop.body)
        for held in self._held:
            held.clear()
        return lines + _at(loop, "} } }")

    def _factors(self, loop: Loop) -> list[Access]:
        """What an accumulation reads from one place throughout. The guard sees that nothing writes it."""
        nest = self._nest
        terms = (each.value for each in loop.body if isinstance(each, Assignment))
        read = {nest.resolved(part) for term in terms for part in term.parts()}
        steady = (each for each in nest.accesses_in(loop) if not each.location.uses(loop.counter))
        return [each for each in steady if each.always_runs and each.location in read]

    def _sharing(self, loop: Loop, shared: list[Access], lanes: range) -> list[Line]:
        """The body with one load and one store of what every lane updates in turn."""
        loads, stores = [], []
        for access in shared:
            place, local = access.location.text(), f"ctcc_shared{access.number}"
            loads.append(f"__typeof__({place}) {local} = {place};")
            stores.append(f"{place} = {local};")
            for held in self._held:
                held[access.location] = local
        body = [line for lane in lanes for line in self._one_lane(loop.body, lane)]
        return _at(loop, *loads) + body + _at(loop, *stores)

    def _in_vectors(self, loop: Loop, header: list[Line]) -> list[Line]:
        """`if (the types allow it) { the loop in vectors } else`, or nothing."""
        vectors = Vectors(self._nest, loop, self._count, self._text)
        if not vectors.is_worthwhile():
            return []
        body = []
        for each in loop.body:
            if not (target := vectors.target_of(each)):
                body += self._all_lanes(each)
            elif isinstance(each, Assignment | Declaration) and each.value:
                operator = each.operator if isinstance(each, Assignment) else "="
                body += _at(each, *vectors.assign(target, operator, each.value))
        opening = _at(loop, *vectors.types(), f"if ({vectors.premise()}) {{", *vectors.before())
        return opening + header + body + _at(loop, "}", *vectors.after(), "} else")

    def _keep(self, access: Access, lanes: range) -> list[str]:
        """Stores still go to memory too, where other loads may look, but the sum no longer waits for it."""
        lines = []
        for lane in lanes:
            place = access.location.text(self._names[lane])
            local = self._held[lane][access.location] = f"ctcc_kept{access.number}_{lane}"
            lines.append(f"__typeof__({place}) {local} = {place};")
        return lines


def _at(statement: Statement, *lines: str) -> list[Line]:
    return [(statement.offset, line) for line in lines]
