"""The C for a nest's loops and statements, as indented lines."""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from ctcc.loops.emit.helpers import c_type, mask_type
from ctcc.loops.emit.scalar import Scalars, closed
from ctcc.loops.emit.vector import Mask, Vectors, is_slow, vector_name
from ctcc.loops.ir import LANE, PART, Assign, Block, EachLane, Element, Expr, If, Loop, Statement, Var, Vector
from ctcc.loops.pairs import paired_stores
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.scalars import assigned, exposed
from ctcc.loops.walk import (
    blocks,
    expressions,
    names_in,
    statements,
    substitution,
    sure_parts,
    targets,
    values,
    with_parts,
)

Lines = list[str]
Copies = list[Vectors]  # empty outside a Vector
# Rows that lie within a cache line of a multiple of this share a set of the first-level cache, or two.
_CACHE_WAY = 2048


def indented(lines: Lines) -> Lines:
    return [f"    {line}" if line else "" for line in lines]


def braced(head: str, lines: Lines) -> Lines:
    return [f"{head} {{".lstrip(), *indented(lines), "}"]


def block_lines(block: Block, scalars: Scalars, copies: Copies, is_conditional: bool = False) -> Lines:
    if copies and not copies[0].active:
        plain = [each for each in block if isinstance(each, Assign | If)]
        sure = {part for each in plain for value in expressions(each) for part in sure_parts(value)}
        stored = {each.target for each in plain if isinstance(each, Assign)}
        copies = [
            replace(each, readable=each.readable | sure, writable=each.writable | stored) for each in copies
        ]
    pairs = paired_stores(block, LANE) if copies and not copies[0].active else {}
    lines: Lines = []
    for place, statement in enumerate(block):
        if place in pairs or place in pairs.values():
            lines += _half_of_pair(block, place, pairs, copies)
        else:
            lines += _statement(statement, scalars, copies, is_conditional)
    return lines


def _half_of_pair(block: Block, place: int, pairs: dict[int, int], copies: Copies) -> Lines:
    stores = {
        index: (each.target, each.value)
        for index, each in enumerate(block)
        if isinstance(each, Assign) and isinstance(each.target, Element)
    }
    target, value = stores[place]
    lines = [
        f"{each.type_of(target.type)} ctcc_half{place}_{each.copy} = {each.text(value)};" for each in copies
    ]
    for first in (first for first, second in pairs.items() if second == place):
        low, high = sorted((first, place), key=lambda index: stores[index][0].offset.constant)
        lines += [
            each.pair_store(stores[low][0], f"ctcc_half{low}_{each.copy}", f"ctcc_half{high}_{each.copy}")
            for each in copies
        ]
    return lines


def _statement(statement: Statement, scalars: Scalars, copies: Copies, is_conditional: bool) -> Lines:
    if isinstance(statement, Loop):
        start = [] if statement.resumes else [f"{statement.counter} = {statement.start.text()}"]
        if statement.held or statement.carried:
            return [*(f"{each};" for each in start), *_loop(statement, "", scalars, copies)]
        return _loop(statement, "".join(start), scalars, copies)
    if isinstance(statement, Vector):
        return _vector(statement, scalars)
    if isinstance(statement, EachLane):
        lanes = [each.in_lane(lane) for each in copies for lane in range(each.width)]
        return [
            line for own, change in lanes for line in block_lines(with_parts(statement.body, change), own, [])
        ]
    if isinstance(statement, If):
        return _branch(statement, scalars, copies, is_conditional)
    assert isinstance(statement, Assign)
    return _assignment(statement.target, statement.value, scalars, copies, is_conditional)


def _loop(loop: Loop, start: str, scalars: Scalars, copies: Copies) -> Lines:
    counter, stop = loop.counter, loop.stop.text()
    test, step = (
        (f"{counter} < {stop}", f"{counter}++")
        if loop.step == 1
        else (f"{counter} + {loop.step} <= {stop}", f"{counter} += {loop.step}")
    )
    if loop.spaced:
        following = substitution(counter, Polynomial.of(counter) + 1)(loop.spaced)
        assert isinstance(following, Element)
        distance = " - ".join(
            f"(unsigned long){closed(scalars.address(each))}" for each in (following, loop.spaced)
        )
        test += f" && ({distance} + 31) % {_CACHE_WAY} > 62"
    kept = (*loop.held, *loop.carried)
    in_vectors = frozenset(variable for variable, element in kept if LANE in names_in(element))
    copies = [replace(each, varying=each.varying | in_vectors) for each in copies]
    loading = [
        line
        for element, names in loop.transposed
        for each in copies
        for line in each.transposed(element, names)
    ]
    inside = [
        replace(each, varying=each.varying.union(*(names for _, names in loop.transposed))) for each in copies
    ]
    lines = ["#pragma GCC unroll 4"] * loop.is_unrolled
    lines += braced(f"for ({start}; {test}; {step})", [*loading, *block_lines(loop.body, scalars, inside)])
    if loop.body and isinstance(vector := loop.body[0], Vector) and vector.totals:
        lines = _with_totals(lines, vector, scalars)
    if not kept:
        return lines
    loads: Lines = []
    stores: Lines = []
    for variable, element in kept:
        is_stored = (variable, element) in loop.held
        if variable not in in_vectors:
            loads.append(f"{c_type(variable.type)} {variable.name} = {scalars.text(element)};")
            stores += [f"{scalars.text(element)} = {variable.name};"] * is_stored
        for each in copies if variable in in_vectors else ():
            loads.append(
                f"{each.type_of(variable.type)} {vector_name(variable, each.copy)} = {each.text(element)};"
            )
            stores += each.assignment(element, vector_name(variable, each.copy)) * is_stored
    return braced(f"if ({test})", [*loads, *lines, *stores])


def _with_totals(loop: Lines, vector: Vector, scalars: Scalars) -> Lines:
    before, after = [], []
    for total in sorted(vector.totals, key=lambda each: each.name):
        names = [vector_name(total, copy) for copy in range(vector.copies)]
        whole = scalars.helpers.vector_type(total.type, vector.width)
        merge = dict(vector.merges).get(total)
        start = Vectors(scalars, vector.width, 0, frozenset()).text(total) if merge else "{0}"
        before.append(f"{whole} {', '.join(f'{name} = {start}' for name in names)};")
        if merge:
            shares = (f"{name}[{lane}]" for name in names for lane in range(vector.width))
            writers = (scalars.renaming({Var(total.type, PART): each}) for each in shares)
            after += [f"{scalars.text(total)} = {each.text(merge)};" for each in writers]
            continue
        after += [f"{names[0]} += {name};" for name in names[1:]]
        pairs = (f"({names[0]}[{lane}] + {names[0]}[{lane + 1}])" for lane in range(0, vector.width, 2))
        after.append(f"{scalars.text(total)} += {' + '.join(pairs)};")
    return braced("", [*before, *loop, *after])


def _vector(vector: Vector, scalars: Scalars) -> Lines:
    own = (vector.varying - vector.kept - vector.totals) & _within_one_arm(vector.body)
    copies = [Vectors(scalars, vector.width, copy, vector.varying, own=own) for copy in range(vector.copies)]
    lines = []
    for variable in sorted(vector.varying - vector.totals, key=lambda each: each.name):
        first = replace(copies[0], varying=frozenset()).text(variable) if variable in vector.kept else "{0}"
        names = ", ".join(f"{vector_name(variable, each.copy)} = {first}" for each in copies)
        lines.append(f"{copies[0].type_of(variable.type)} {names};")
    lines += block_lines(vector.body, scalars, copies)
    for variable in sorted(vector.kept, key=lambda each: each.name):
        lines.append(
            f"{scalars.text(variable)} = {vector_name(variable, vector.copies - 1)}[{vector.width - 1}];"
        )
    return lines


def _within_one_arm(body: Block) -> set[Var]:
    """The floating-point variables whose values in the lanes that skip their arm nothing can see."""
    uses, stores = Counter(values(body)), Counter(targets(body))
    arms = (arm for each in statements(body) if isinstance(each, If) for arm in blocks(each))
    return {
        each
        for arm in arms
        for each in assigned(arm) - exposed(arm)
        if each.type.is_float
        and stores[each] == 1
        and uses[each] == sum(part == each for part in values(arm))
    }


def _branch(branch: If, scalars: Scalars, copies: Copies, is_conditional: bool) -> Lines:
    # clang might run an arm's vector operations ahead of its test, so there it gets a mask too.
    may_speculate = (
        scalars.helpers.ignores_exceptions and all(map(copies[0].varies, targets((branch,))))
        if copies
        else False
    )
    if not (copies and (copies[0].active or copies[0].varies(branch.condition) or may_speculate)):
        then, otherwise = (block_lines(arm, scalars, copies, True) for arm in (branch.then, branch.otherwise))
        lines = braced(f"if ({scalars.text(branch.condition, is_conditional)})", then)
        return [*lines[:-1], *braced("} else", otherwise)] if otherwise else lines
    lines, masks = [], []
    for each in copies:
        found = replace(each, depth=each.depth + 1).mask(branch.condition)
        masks.append(Mask(f"ctcc_holds{each.depth}_{each.copy}", found.size))
        lines.append(f"{each.type_of(mask_type(found.size))} {masks[-1].text} = {found.text};")
    for arm, is_negated in ((branch.then, False), (branch.otherwise, True)):
        zeroed = copies[0].own & {each.target for each in arm if isinstance(each, Assign)}
        inside = [
            replace(each.under(mask, is_negated), zeroed=zeroed)
            for each, mask in zip(copies, masks, strict=True)
        ]
        body = block_lines(arm, scalars, inside)
        # A masked store is slow, and many conditions seldom hold.
        stores = any(isinstance(each, Element) and each not in copies[0].writable for each in targets(arm))
        test = " | ".join(each.any_active() for each in inside)
        is_costly = (
            stores or any(map(is_slow, values(arm))) or any(isinstance(each, EachLane) for each in arm)
        )
        lines += braced(f"if ({test})", body) if is_costly else body
    return braced("", lines)


def _assignment(target: Expr, value: Expr, scalars: Scalars, copies: Copies, is_conditional: bool) -> Lines:
    assert isinstance(target, Var | Element)
    if not (copies and copies[0].varies(target)):
        return [f"{scalars.text(target)} = {scalars.text(value, is_conditional)};"]
    first = copies[0]
    if isinstance(target, Var):
        return [line for each in copies for line in each.definition(target, value)]
    if len(copies) == 1 and len(direct := first.assignment(target, first.text(value))) == 1:
        return direct
    worked_out = [
        f"{each.type_of(target.type)} ctcc_value{each.copy} = {each.text(value)};" for each in copies
    ]
    stores = [line for each in copies for line in each.assignment(target, f"ctcc_value{each.copy}")]
    return braced("", [*worked_out, *stores])
