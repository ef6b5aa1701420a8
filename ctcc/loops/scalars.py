"""How a nest's variables carry values from one statement, or iteration, to another."""

from __future__ import annotations

from collections.abc import Collection

from ctcc.loops.ir import CALL, SQRT, Assign, Block, Expr, For, If, Loop, Nest, Op, Refusal, Statement, Var
from ctcc.loops.walk import (
    blocks,
    elements,
    loops,
    names_in,
    parts,
    reads,
    statements,
    values,
    with_blocks,
    written_arrays,
)


def assigned(block: Block) -> set[Var]:
    found = (
        each.target if isinstance(each, Assign) else each.final if isinstance(each, For) else None
        for each in statements(block)
    )
    return {each for each in found if isinstance(each, Var)}


def read_in(block: Block) -> set[Var]:
    return {part for statement in statements(block) for part in reads(statement) if isinstance(part, Var)}


def exposed(block: Block) -> set[Var]:
    """Those that may be read before the block has assigned them."""
    found: set[Var] = set()
    _surely_assigned(block, set(), found)
    return found


def surely_assigned(block: Block) -> set[Var]:
    return _surely_assigned(block, set(), set())


def _surely_assigned(block: Block, before: set[Var], exposed: set[Var]) -> set[Var]:
    sure = set(before)
    for statement in block:
        exposed.update(part for part in reads(statement) if isinstance(part, Var) and part not in sure)
        arms = [_surely_assigned(inner, sure, exposed) for inner in blocks(statement)]
        if isinstance(statement, If):
            sure = arms[0] & arms[1]
        elif isinstance(statement, For) and statement.final:
            sure.add(statement.final)
        elif isinstance(statement, Assign) and isinstance(statement.target, Var):
            sure.add(statement.target)
    return sure


def live_after(loop: Loop, nest: Nest) -> set[Var]:
    """Those of the loop's variables whose last value may be read."""
    copies = [each for each in loops(nest.body) if each.counter == loop.counter]
    inside = {id(each) for copy in copies for each in statements(copy.body)}
    elsewhere = {part for each in statements(nest.body) if id(each) not in inside for part in reads(each)}
    return {each for each in assigned(loop.body) if each in nest.outputs or each in elsewhere}


def private(loop: Loop, nest: Nest) -> set[Var]:
    """Those of which each iteration can have its own, if the last iteration's is the one that stays."""
    unsure = live_after(loop, nest) - surely_assigned(loop.body)
    return assigned(loop.body) - exposed(loop.body) - (unsure & _unevenly_assigned(loop.body, loop.counter))


def _unevenly_assigned(block: Block, counter: str) -> set[Var]:
    """Those that one iteration may assign and the next not."""
    found: set[Var] = set()
    for statement in block:
        if isinstance(statement, If):
            found |= assigned((statement,))
        elif isinstance(statement, Loop):
            shrinks = (statement.stop - statement.start).coefficient(counter).constant < 0
            inner = {name for each in loops(statement.body) for name in each.limit_names}
            is_ragged = counter in statement.limit_names and statement.counter in inner
            found |= (
                assigned(statement.body)
                if shrinks or is_ragged
                else _unevenly_assigned(statement.body, counter)
            )
    return found


def dependent(block: Block, names: Collection[str]) -> set[str]:
    """These names, and the variables whose values follow from them."""
    found, count = set(names), 0

    def visit(inner: Block, is_controlled: bool) -> None:
        for statement in inner:
            if isinstance(statement, Assign):
                if isinstance(statement.target, Var) and (is_controlled or found & names_in(statement.value)):
                    found.add(statement.target.name)
                continue
            decides = names_in(statement.condition) if isinstance(statement, If) else set()
            decides |= statement.limit_names if isinstance(statement, Loop) else set()
            for each in blocks(statement):
                visit(each, is_controlled or bool(found & decides))

    while count != len(found):
        count = len(found)
        visit(block, False)
    return found


def repeatable(block: Block, around: Block) -> Block:
    """Its leading assignments, as far as they would give the same values again anywhere in it."""
    stored, count = written_arrays(around), 0
    for each in block:
        if not (isinstance(each, Assign) and isinstance(each.target, Var)) or may_set_errno(each.value):
            break
        if any(element.array in stored for element, _ in elements((each,))):
            break
        count += 1
    while count and (
        assigned(block[:count]) & assigned(block[count:]) or exposed(block[:count]) & assigned(block)
    ):
        count -= 1
    return block[:count]


def can_pass(statement: Statement, block: Block) -> bool:
    """Whether the two may run in either order."""

    def disturbs(one: Block, other: Block) -> bool:
        touched = {each.array for each, _ in elements(other)}
        return bool(assigned(one) & (read_in(other) | assigned(other)) or written_arrays(one) & touched)

    own = (statement,)
    both_fail = all(any(map(may_set_errno, values(each))) for each in (own, block))
    return not (disturbs(own, block) or disturbs(block, own) or both_fail)


def check_none_carried(carried: Collection[Var], loop: Loop) -> None:
    if carried:
        raise Refusal(f"`{min(each.name for each in carried)}` carries a value through {loop.origin}")


def may_set_errno(value: Expr) -> bool:
    return any(isinstance(part, Op) and part.operator in (SQRT, CALL) for part in parts(value))


def without_dead_assignments(block: Block, outputs: Collection[Var]) -> Block:
    wanted = set(outputs)

    def is_dead(statement: Statement) -> bool:
        if not (isinstance(statement, Assign) and isinstance(statement.target, Var)):
            return False
        return statement.target not in wanted and not may_set_errno(statement.value)

    def pruned(inner: Block) -> Block:
        return tuple(with_blocks(each, pruned) for each in inner if not is_dead(each))

    while more := read_in(live := pruned(block)) - wanted:
        wanted |= more
    return live
