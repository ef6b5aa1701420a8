"""Nests under -flto, where only the link shows what the compiler works out ahead.

So an object is the user's own, and the cache keeps its twin with the calls. A link takes the twins if it then
rounds as it does without them. A link that ctcc does not see gets the user's code.
"""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.atomic import write_atomically
from ctcc.driver.edited_sources import EditedSources, SourceChanged
from ctcc.driver.process import capture, show
from ctcc.driver.scratch_folder import ScratchFolder
from ctcc.toolchains.archives import with_members
from ctcc.toolchains.compiler import identify, without_dependency_variables
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.link_options import with_copied_inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.driver.plan import Plan
    from ctcc.driver.process import Captured
    from ctcc.toolchains.invocation import Invocation

# Well under a shard's share of the cache.
_PIECE_BYTES = cache.SIZE_LIMIT // cache.SHARDS // 4
# These write files, or reuse code that a dump would then lack.
_NOT_REPEATABLE = (
    "-Map",
    "-out-implib",
    "-dumpdir",
    "-dumpbase",
    "-save-temps",
    "cache-dir",
    "cache-path",
    "-flto-incremental",
)


def run_with_lto(command: Command, invocation: Invocation, plan: Plan) -> bool:
    """False if the user's own command must run after all. Nothing has been shown by then."""
    with ScratchFolder() as scratch:
        result = (_link if invocation.links else _compile)(command, invocation, plan, scratch)
    if result is None or result.failed:
        return False
    show(1, result.stdout)
    show(2, result.stderr)
    return True


def _compile(command: Command, invocation: Invocation, plan: Plan, scratch: str) -> Captured:
    result, (output, *others) = _run_own(command, invocation, []), invocation.outputs()
    if result.failed or others or not os.path.isfile(output):
        return result
    twin = f"{scratch}/{os.path.basename(output)}"
    words = _with_edits(invocation, plan, invocation.rewritten(["-w"], twin), scratch)
    if words and not _run_aside(command, words).failed:
        _remember_twin(_read(output), _read(twin))
    return result


def _link(command: Command, invocation: Invocation, plan: Plan, scratch: str) -> Captured | None:
    (output,), given = invocation.outputs(), invocation.words(Role.LINK, Role.OTHER)
    if "-r" in given or any(mark in word for word in given if word[:1] == "-" for mark in _NOT_REPEATABLE):
        return None
    own = with_copied_inputs(invocation, lambda _: None)
    of_twins = with_copied_inputs(invocation, lambda path: _copy_with_twins(path, scratch))
    if not (of_twins != own or plan.edits) or not (
        compiler := identify([command.compiler, *invocation.words(Role.MACHINE)])
    ):
        return None
    from ctcc.toolchains.linked_code import LinkDump, rounds_the_same

    folders = [f"{scratch}/{name}" for name in ("plain", "edited")]
    for folder in folders:
        os.mkdir(folder)
    (plain, edited), name = (LinkDump(compiler, folder) for folder in folders), os.path.basename(output)
    result = _run_own(command, invocation, plain.flags if plain.is_silent else [])
    if result.failed or not os.path.isfile(output):
        return result
    words = _with_edits(invocation, plan, _linking(of_twins, f"{folders[1]}/{name}"), scratch)
    if not words or (after := _run_aside(command, [*words, *edited.flags])).failed:
        return result
    before = (
        result
        if plain.is_silent
        else _run_aside(command, [*_linking(own, f"{folders[0]}/{name}"), *plain.flags])
    )
    if not before.failed and rounds_the_same(plain.read(before.stderr), edited.read(after.stderr)):
        write_atomically(
            os.path.realpath(output), _read(f"{folders[1]}/{name}"), mode=os.stat(output).st_mode
        )
    return result


def _linking(options: list[tuple[str, list[str]]], output: str) -> list[str]:
    kept = (words for role, words in options if role not in (Role.OUTPUT, Role.SIDE_OUTPUT))
    return [*(word for words in kept for word in words), "-w", "-o", output]


def _with_edits(invocation: Invocation, plan: Plan, words: list[str], scratch: str) -> list[str] | None:
    try:
        return (
            EditedSources(plan.edits, plan.family, scratch).command(invocation, words)
            if plan.edits
            else words
        )
    except SourceChanged:
        return None


def _run_own(command: Command, invocation: Invocation, added: list[str]) -> Captured:
    return capture(command.program, [*command.prefix, *invocation.with_added(added)])


def _run_aside(command: Command, words: list[str]) -> Captured:
    return capture(
        command.compiler, [command.compiler, *words], without_dependency_variables(), is_shown=False
    )


def _copy_with_twins(path: str, scratch: str) -> str | None:
    if not os.path.isfile(path) or (twin := with_members(_twin(own := _read(path)), _twin)) == own:
        return None
    os.mkdir(folder := f"{scratch}/input{len(os.listdir(scratch))}")
    write_atomically(copy := f"{folder}/{os.path.basename(path)}", twin)
    return copy


def _remember_twin(own: bytes, twin: bytes) -> None:
    pieces = [twin[start : start + _PIECE_BYTES] for start in range(0, len(twin), _PIECE_BYTES)]
    names = list(map(cache.checksum, pieces))
    for name, piece in zip(names, pieces, strict=True):
        cache.remember(("piece of an object", name), piece)
    # A file that the user excludes later gives the same object, which must then have no twin.
    stamps = cache.evidence.stamps
    settings = {os.path.abspath(path): stamps[path] for path in stamps if path.endswith("ctcc.toml")}
    cache.remember(("object with nests", cache.checksum(own)), names, settings)


def _twin(own: bytes) -> bytes:
    """Or the object itself."""
    names = cache.recall(("object with nests", cache.checksum(own))) or ()
    pieces = [cache.recall(("piece of an object", name)) for name in names]
    return b"".join(pieces) if pieces and None not in pieces else own


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
