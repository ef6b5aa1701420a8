"""The body of a loop, written out for several iterations at once."""

from collections.abc import Callable
from itertools import groupby

from ctcc.program.jam.nest import Access, Nest
from ctcc.program.jam.tree import Assignment, Branch, Declaration, Expression, Loop, Statement

Line = tuple[int, str]  # the offset of the statement that it stands for, and its text


class Lanes:
    """`pragmas` gives the directives for the inner loop at an offset."""

    def __init__(self, nest: Nest, count: int, pragmas: Callable[[int], list[str]]) -> None:
        self._nest, self._pragmas = nest, pragmas
        self._counters = {loop.counter for loop in _loops(nest.loop.body)}
        self._names: list[dict[Expression, str]] = []
        for lane in range(count):
            # The last lane uses the borrowed variables themselves, and so leaves its values in them.
            own = {*nest.declared, *(nest.borrowed if lane < count - 1 else ())} - self._counters
            self._names.append({name: f"ctcc_{name.form.removeprefix('ctcc_')}_{lane}" for name in own})
            self._names[lane][nest.lane] = f"({nest.lane.form} {nest.loop.sign} {lane})"
        self._held: list[dict[Expression, str]] = [{} for _ in range(count)]  # locations held in locals

    def lines(self) -> list[Line]:
        nest, loop = self._nest, self._nest.loop
        copies = [
            f"{nest.type_of(name)} {names[name]};" for name in nest.borrowed for names in self._names[:-1]
        ]
        return [
            *((loop.offset, line) for line in copies),
            *self._block(loop.body),
            (loop.offset, f"{loop.counter.form} {loop.sign}= {len(self._names) - 1};"),
        ]

    def _text(self, value: Expression, lane: int) -> str:
        held = self._held[lane]
        places = {part: held[place] for part in value.parts() if (place := self._nest.resolved(part)) in held}
        return value.text(self._names[lane] | places)

    def _block(self, body: tuple[Statement, ...]) -> list[Line]:
        """Lanes take turns at each run of statements between loops, which keeps the order within it."""
        lines = []
        for _, group in groupby(
            body, lambda statement: statement.offset if isinstance(statement, Loop) else -1
        ):
            run = tuple(group)
            if isinstance(run[0], Loop):
                lines += self._loop(run[0])
            else:
                lines += [line for lane in range(len(self._names)) for line in self._one_lane(run, lane)]
        return lines

    def _one_lane(self, body: tuple[Statement, ...], lane: int) -> list[Line]:
        lines = []
        for statement in body:
            offset = statement.offset
            if isinstance(statement, Branch):
                lines.append((offset, f"if ({self._text(statement.condition, lane)}) {{"))
                lines += [*self._one_lane(statement.then, lane), (offset, "} else {")]
                lines += [*self._one_lane(statement.otherwise, lane), (offset, "}")]
            elif isinstance(statement, Declaration) and statement.name not in self._counters:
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
        lanes = range(len(self._names))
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
        return [(statement.offset, line) for line in ("{", *loads, *stores, "}")]

    def _loop(self, loop: Loop) -> list[Line]:
        nest, counter = self._nest, loop.counter.form
        accesses = [access for access in nest.accesses.values() if access.loops[-1:] == (loop,)]
        kept = [line for access in accesses if nest.is_kept(access) for line in self._keep(access)]
        shared = {each.location: f"ctcc_shared{each.number}" for each in accesses if nest.is_shared(each)}
        for held in self._held:
            held.update(shared)
        if loop.innermost and not shared:
            body = [line for statement in loop.body for line in self._all_lanes(statement)]
        else:
            body = self._block(loop.body)
        for held in self._held:
            held.clear()
        start, bound = (nest.resolved(limit).text() for limit in (loop.start, loop.bound))
        test = f"{counter} {loop.comparison} {bound}"
        opening = [
            f"{{ {nest.declared.get(loop.counter, '')} {counter} = {start};",
            f"if ({test}) {{",
            *kept,
            *self._pragmas(loop.offset),
            f"for (; {test}; {counter}{loop.sign * 2}) {{",
            *(f"__typeof__({place.text()}) {local} = {place.text()};" for place, local in shared.items()),
        ]
        closing = [*(f"{place.text()} = {local};" for place, local in shared.items()), "} } }"]
        return [*((loop.offset, line) for line in opening), *body, *((loop.offset, line) for line in closing)]

    def _keep(self, access: Access) -> list[str]:
        """Stores still go to memory too, where other loads may look, but the sum no longer waits for it."""
        lines = []
        for lane, names in enumerate(self._names):
            place = access.location.text(names)
            local = self._held[lane][access.location] = f"ctcc_kept{access.number}_{lane}"
            lines.append(f"__typeof__({place}) {local} = {place};")
        return lines


def _loops(body: tuple[Statement, ...]) -> list[Loop]:
    return [loop for each in body if isinstance(each, Loop) for loop in (each, *_loops(each.body))]
