"""Writes out the shortest loops, as over x, y and z, so that the loop around them can use vectors."""

from string import digits

from ctcc.program.jam.tree import Assignment, Branch, Declaration, Expression, Loop, Statement, cast

_MOST_TRIPS = 4
_COUNTER_TYPES = ("int", "long", "unsigned", "size_t", "std::size_t")


def with_short_loops_unrolled(loop: Loop) -> Loop:
    """Those directly inside it stay, as lanes need a loop to run in."""
    inner = (
        each._replace(body=_unrolled(each.body)) if isinstance(each, Loop) else each for each in loop.body
    )
    return loop._replace(body=tuple(inner))


def _unrolled(body: tuple[Statement, ...]) -> tuple[Statement, ...]:
    statements: list[Statement] = []
    for statement in body:
        if isinstance(statement, Loop):
            loop = statement._replace(body=_unrolled(statement.body))
            copies = [_iteration(loop, value) for value in _values(loop)]
            statements += [each for copy in copies for each in copy] if copies else [loop]
        else:
            statements.append(statement)
    return tuple(statements)


def _values(loop: Loop) -> range:
    """The counter's; none unless the loop is to be unrolled."""
    is_plain = all(not isinstance(each, Loop | Branch) and each[1] != loop.counter for each in loop.body)
    is_counted = all(limit.form in set(digits) for limit in (loop.start, loop.bound))
    if not (is_plain and is_counted and loop.type_name in _COUNTER_TYPES and loop.sign == "+"):
        return range(0)
    values = range(int(loop.start.form), int(loop.bound.form) + ("=" in loop.comparison))
    return values if len(values) <= _MOST_TRIPS else range(0)


def _iteration(loop: Loop, value: int) -> list[Statement]:
    """With variables of its own."""
    names = {loop.counter: cast(loop.type_name, Expression("number", str(value)))}
    for each in loop.body:
        if isinstance(each, Declaration):
            names[each.name] = Expression("name", f"{each.name.form}_{value}")
    statements: list[Statement] = []
    for each in loop.body:
        if isinstance(each, Assignment):
            statements.append(
                each._replace(target=each.target.replaced(names), value=each.value.replaced(names))
            )
        elif isinstance(each, Declaration):
            statements.append(
                each._replace(name=names[each.name], value=each.value and each.value.replaced(names))
            )
    return statements
