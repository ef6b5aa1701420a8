"""Leaves little of a loop's body waiting for the iteration before, so that the rest can run in lanes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import count

from msgspec.structs import replace

from ctcc.loops.ir import (
    CALL,
    COMPARISONS,
    EXTREMES,
    FUSED,
    INT,
    PART,
    SELECT,
    Assign,
    Block,
    Const,
    Expr,
    If,
    Loop,
    Op,
    Statement,
    Var,
    binary,
)
from ctcc.loops.scalars import assigned, can_pass
from ctcc.loops.walk import elements, loops, parts, replaced, values, written_arrays
from ctcc.loops.walk import operands as operands_of
from ctcc.loops.zeros import Signs


def is_only_added_to(total: Var, loop: Loop) -> bool:
    def adds_to_it(value: Expr) -> bool:
        if not isinstance(value, Op):
            return value == total
        sides = {"+": value.operands, "-": value.operands[:1], FUSED: value.operands[2:]}
        return any(map(adds_to_it, sides.get(value.operator, ())))

    updates = [each for each in loop.body if isinstance(each, Assign) and each.target == total]
    uses = sum(each == total for each in values(loop.body))
    return (
        _is_plain(total, loop)
        and uses == 2 * len(updates)
        and all(adds_to_it(each.value) for each in updates)
    )


def _is_plain(total: Var, loop: Loop) -> bool:
    return total.type.is_float and not loops(loop.body) and not any(map(is_call, values(loop.body)))


def is_call(value: Expr) -> bool:
    return isinstance(value, Op) and value.operator == CALL


def merge_of_extreme(best: Var, loop: Loop) -> Expr | None:
    """If the loop only keeps its greatest or least value in `best`: that of `best` and a lane's PART."""
    users = [each for each in loop.body if best in values((each,))]
    found = [_contest(each, best) for each in users]
    if not _is_plain(best, loop) or None in found or len({each[0] for each in found if each}) != 1:
        return None
    signs = Signs(loop.body)
    if not all(best not in parts(each[1]) and signs.of(each[1]) for each in found if each):
        return None
    operator, part = next(each[0] for each in found if each), Var(best.type, PART)
    if operator in EXTREMES:
        return Op(best.type, operator, (best, part))
    return Op(best.type, SELECT, (binary(operator, part, best), part, best))


def _contest(statement: Statement, best: Var) -> tuple[str, Expr] | None:
    """How a value must compare to take its place, and that value. A tie or a NaN must leave it as it is."""
    match statement:
        case Assign(target, Op(_, name, (one, other))) if target == best and name in EXTREMES:
            return (name, other) if one == best else (name, one) if other == best else None
        case If(test, (Assign(target, value),), ()) if target == best:
            pass
        case Assign(target, Op(_, "?", (test, value, kept))) if target == best == kept:
            pass
        case _:
            return None
    for operator, mirrored in ("<>", "><"):
        if test in (binary(operator, value, best), binary(mirrored, best, value)):
            return operator, value
    return None


def with_early_updates(block: Block, shared: Collection[Var]) -> Block:
    """As for `previous = y` or `x += step`: it is copied and updated first, and the others use the copies."""
    for variable in sorted(shared, key=lambda each: each.name):
        users = [place for place, each in enumerate(block) if variable in values((each,))]
        updates = [place for place in users if variable in assigned((block[place],))]
        if (
            len(updates) != 1
            or len(users) < 2
            or not isinstance(update := block[place := updates[0]], Assign)
        ):
            continue
        before, between, after = block[: users[0]], block[users[0] : place], block[place + 1 :]
        if not can_pass(update, replaced(between, {variable: (old := _copy(variable, "old"))})):
            continue
        new = _copy(variable, "new")
        block = (
            *before,
            *[Assign(old, variable)] * bool(between),
            update,
            *[Assign(new, variable)] * (users[-1] > place),
            *replaced(between, {variable: old}),
            *replaced(after, {variable: new}),
        )
    return block


def _copy(variable: Var, which: str) -> Var:
    return Var(variable.type, f"ctcc_{which}_{variable.name}")


class BranchSplitter:
    """Turns an `if` into one that only works out values, and the statements that use those lane by lane."""

    def __init__(self, is_serial: Callable[[Statement], bool], shared: Collection[Var]) -> None:
        self._is_serial, self._shared, self._numbers = is_serial, shared, count(1)
        self._starts: list[Statement] = []
        self._late: list[Statement] = []

    def split(self, branch: If) -> Block:
        """Or leaves it whole."""
        self._starts, self._late = [], []
        early = self._early((branch,)) if self._can_enter(branch) else ()
        late = tuple(self._late)
        arrays = [{each.array for each, _ in elements(block)} for block in (early, late)]
        is_entangled = written_arrays(early) & arrays[1] or written_arrays(late) & arrays[0]
        if not early or is_entangled or not assigned(late) <= set(self._shared):
            return (branch,)
        return *self._starts, *early, *late

    def _can_enter(self, branch: If) -> bool:
        return self._is_ready(branch.condition) and not any(map(is_call, values((branch,))))

    def _early(self, arm: Block) -> Block:
        early: list[Statement] = []
        has_run: Expr | None = None
        for each in arm:
            if not self._is_serial(each):
                early.append(each)
            elif isinstance(each, If) and self._can_enter(each):
                early.append(If(each.condition, self._early(each.then), self._early(each.otherwise)))
            elif isinstance(each, Assign) and (neutrals := self._neutrals(each)):
                operands = [
                    self._held(value, neutrals[place], early) if place in neutrals else value
                    for place, value in enumerate(operands_of(each.value))
                ]
                self._late.append(Assign(each.target, replace(each.value, operands=tuple(operands))))
            else:
                has_run = has_run or binary("!=", self._held(Const(INT, 1), 0, early), Const(INT, 0))
                last = self._late[-1] if self._late else None
                before = last.then if isinstance(last, If) and last.condition == has_run else ()
                del self._late[len(self._late) - bool(before) :]
                self._late.append(If(has_run, (*before, self._put_off(each, early))))
        return tuple(early)

    def _neutrals(self, update: Assign) -> dict[int, float]:
        """For a sum: the operands with which it changes nothing, so that it needs no branch."""
        value, total = update.value, update.target
        if not (isinstance(value, Op) and isinstance(total, Var) and total in value.operands):
            return {}
        forms = {("+", 0): {1: -0.0}, ("+", 1): {0: -0.0}, ("-", 0): {1: 0.0}, (FUSED, 2): {0: -0.0, 1: 0.0}}
        neutrals = forms.get((value.operator, value.operands.index(total)), {})
        return neutrals if all(self._is_ready(value.operands[place]) for place in neutrals) else {}

    def _put_off(self, statement: Statement, early: list[Statement]) -> Statement:
        """With what it needs held in variables, as it is at this point."""

        def held(value: Expr, is_sure: bool) -> Expr:
            if isinstance(value, Const) or not (isinstance(value, Op) or self._is_ready(value)):
                return value
            is_test = isinstance(value, Op) and value.operator in COMPARISONS
            if self._is_ready(value) and (isinstance(value, Var) or (is_sure and not is_test)):
                return self._held(value, 0, early)
            if not isinstance(value, Op):
                return value
            given = enumerate(value.operands)
            inner = (
                held(each, is_sure and not (value.operator == SELECT and place)) for place, each in given
            )
            return replace(value, operands=tuple(inner))

        def changed(each: Statement, is_sure: bool) -> Statement:
            if isinstance(each, If):
                then, otherwise = (
                    tuple(changed(inner, False) for inner in arm) for arm in (each.then, each.otherwise)
                )
                return If(held(each.condition, is_sure), then, otherwise)
            assert isinstance(each, Assign)
            return Assign(each.target, held(each.value, is_sure))

        return changed(statement, True)

    def _is_ready(self, value: Expr) -> bool:
        return not self._is_serial(If(value, ()))

    def _held(self, value: Expr, otherwise: float, early: list[Statement]) -> Var:
        kind = value.type
        held = Var(kind, f"ctcc_{kind.kind}{kind.size}_{next(self._numbers)}")
        self._starts.append(Assign(held, Const(kind, float(otherwise) if kind.is_float else 0)))
        early.append(Assign(held, value))
        return held
