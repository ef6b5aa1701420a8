"""Reads the OpenMP directive that shares a nest's outermost loop among threads."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.ir import CAST, FROM, INT, TO, Expr, For, Input, Nest, Op, Refusal, Var
from ctcc.loops.read.syntax import Node
from ctcc.loops.scalars import assigned, exposed

_DIRECTIVE = re.compile(rb"#pragma omp\s+(parallel\s+)?for\b(.*)")
_CLAUSE = re.compile(r"[\s,]*(\w+)\s*(?:\(((?:[^()]|\([^()]*\))*)\))?\s*")
_FOR_THE_TEAM = ("num_threads", "if", "proc_bind", "reduction")


class Worksharing(Struct, frozen=True):
    """`team` has the clauses of a `parallel for` that its team needs, and is None for a plain `for`."""

    offset: int  # of the directive, in the preprocessed text
    line: int
    team: str | None
    private: frozenset[str]
    copied: frozenset[str]  # firstprivate
    totals: frozenset[str]
    most: int = 0  # that its counter can hold
    includes_last: bool = False


def under(directive: bytes) -> Refusal:
    return Refusal(f"it lies under `{directive.decode(errors='replace').strip()[:40]}`")


def worksharing(directive: re.Match[bytes], loop: Node) -> Worksharing:
    """Only a static schedule gives another loop of the same length the same shares."""
    unknown = under(directive[0])
    if not (found := _DIRECTIVE.fullmatch(directive[0])):
        raise unknown
    text, is_team = found[2].decode(errors="replace").strip(), bool(found[1])
    clauses = list(_CLAUSE.finditer(text))
    if "".join(each[0] for each in clauses) != text:
        raise unknown
    names: dict[str, set[str]] = {"private": set(), "firstprivate": set(), "reduction": set()}
    for name, given in ((each[1], "".join((each[2] or "").split())) for each in clauses):
        unknown = Refusal(f"ctcc cannot follow the `{name}` of its `omp {'parallel ' * is_team}for`")
        if name == "schedule" and given != "static":
            raise Refusal(f"with `schedule({given})`, a thread does not know its iterations ahead")
        if name == "reduction" and not (is_team and re.fullmatch(r"([+*]|max|min):[\w,]+", given)):
            raise unknown
        if name in names:
            names[name].update(given.rpartition(":")[2].split(","))
        elif name not in (*_FOR_THE_TEAM, "schedule", "shared", "default", "nowait") or given.endswith(
            "private"
        ):
            raise unknown
    # Each thread decides alone. A barrier beside the call would not match one that gcc has dropped.
    if not (is_team or any(each[1] == "nowait" for each in clauses)):
        raise Refusal("all threads must meet the barrier of its `omp for`; `nowait` would allow it")
    team = " ".join(each[0].strip(" ,\t") for each in clauses if each[1] in _FOR_THE_TEAM)
    return Worksharing(
        directive.start(),
        loop.unit.line_at(directive.start()),
        team if is_team else None,
        frozenset(names["private"]),
        frozenset(names["firstprivate"]),
        frozenset(names["reduction"]),
    )


def for_one_thread(
    nest: Nest, shared: Worksharing, loop: Node, uses_thread_local: bool
) -> tuple[Nest, Worksharing]:
    """Its outermost loop goes from FROM to TO, and only its totals come back."""
    match nest.body:
        case (For(step=1, condition=Op(_, "<" | "<=" as operator, (tested, _))) as root,) if _is_counter(
            tested, root
        ):
            pass
        case _:
            raise Refusal("its OpenMP loop does not count upwards by one")
    _check_variables(nest, shared, loop, root)
    if shared.team is not None and (uses_thread_local or b"omp threadprivate" in loop.unit.preprocessed):
        raise Refusal("it may use a variable that belongs to one thread")
    first, last = (Input(Var(root.counter.type, name), name) for name in (FROM, TO))
    own = replace(
        root, start=first.variable, condition=Op(INT, "<", (root.counter, last.variable)), final=None
    )
    texts = {each.variable: each.text for each in nest.inputs}
    outputs = {
        each for each in nest.outputs - {root.final} if texts[each] not in shared.private | shared.copied
    }
    if shared.team is not None and (racing := {texts[each] for each in outputs} - shared.totals):
        raise Refusal(f"all threads set `{min(racing)}`")
    outputs |= {each for each in assigned(own.body) if texts.get(each) in shared.totals}
    return (
        replace(nest, inputs=(*nest.inputs, first, last), outputs=frozenset(outputs), body=(own,)),
        replace(shared, most=min(root.counter.type.limits[1], 1 << 62), includes_last=operator == "<="),
    )


def _is_counter(value: Expr, loop: For) -> bool:
    plain = value.operands[0] if isinstance(value, Op) and value.operator == CAST else value
    return plain == loop.counter and plain.type.size >= INT.size


def _check_variables(nest: Nest, shared: Worksharing, loop: Node, root: For) -> None:
    """The call hands over the variables as they are before the directive, and not each thread's copies."""
    by_value = {each.text: each.variable for each in nest.inputs}
    given, changed = exposed(nest.body), assigned(root.body)
    for name in sorted(shared.private | shared.copied | shared.totals):
        variable = by_value.get(name)
        is_by_address = any(name in re.findall(r"\w+", text) for text in by_value.keys() - {name})
        # In C++ a copy may run a constructor.
        is_unused = variable is None and (loop.unit.is_cxx or name in shared.totals)
        is_carried = variable in given and (
            name in shared.private or (name in shared.copied and variable in changed)
        )
        if is_by_address or is_unused or is_carried or (name in shared.totals and variable not in changed):
            raise Refusal(f"each thread has its own `{name}`, which ctcc cannot hand over")
