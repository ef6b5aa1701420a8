"""Compiles the generated code of a unit's nests, and leaves out any that the compiler does not take."""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.choose import Adviser
from ctcc.loops.emit import unit_code
from ctcc.loops.ir import Refusal
from ctcc.loops.optimise import optimise
from ctcc.loops.outcome import Outcome
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.generated_code import assembly_of, uses_wide_vectors


class NestCode(NamedTuple):
    outcomes: list[Outcome]  # as they now stand
    entries: dict[object, str]  # by site
    assemblies: list[str]


def compiled(outcomes: list[Outcome], compiler: Compiler, build: Build, adviser: Adviser) -> NestCode:
    code = NestCode(list(outcomes), {}, [])

    def assembly_for(places: list[int], vectorises: bool) -> tuple[str | None, list[str]]:
        text, names = unit_code.for_compiler([code.outcomes[each] for each in places], build)
        return assembly_of(compiler, text, vectorises, build.fuses), names

    for vectorises in (True, False):
        while group := [
            place
            for place, each in enumerate(code.outcomes)
            if each.optimised and each.optimised.needs_vectoriser == vectorises
        ]:
            assembly, names = assembly_for(group, vectorises)
            if assembly is None:
                failed = [
                    each for each in group if len(group) > 1 and not assembly_for([each], vectorises)[0]
                ]
                for each in failed or group:
                    code.outcomes[each] = code.outcomes[each].refused(
                        "the compiler refuses the generated code"
                    )
                continue
            named = dict(zip(group, names, strict=True))
            failed = [each for each in group if vectorises and not uses_wide_vectors(assembly, named[each])]
            for each in failed:
                code.outcomes[each] = _without_the_vectoriser(code.outcomes[each], adviser)
            if not failed:
                code.entries.update((code.outcomes[each].site, name) for each, name in named.items())
                code.assemblies.append(assembly)
                break
    return code


def _without_the_vectoriser(outcome: Outcome, adviser: Adviser) -> Outcome:
    assert outcome.problem
    outcome.problem.space.may_retarget = False
    try:
        return replace(outcome, optimised=optimise(outcome.problem, adviser))
    except Refusal:
        return outcome.refused("the compiler's vectoriser leaves it as it is")
