"""A finished search as plain data: what `--json` prints, and what the reports are drawn from."""

import os
import shlex
import shutil
from pathlib import Path

from ctcc.driver.nests import additions
from ctcc.program.patch import render_patch
from ctcc.searching.knob_space import HOT_CLONES
from ctcc.searching.summary import ProgramSummary, summarise_result
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.knobs import MEMORY_KNOBS, NEST_KNOBS, Settings, split_loop_knob
from ctcc.toolchains.memory import memory_words
from ctcc.toolchains.profile_tools import merge_command
from ctcc.tuners.file import joint
from ctcc.tuners.file.builds import FileBuilds, profile_settings
from ctcc.tuners.file.request import Workloads
from ctcc.tuners.hot_loops import HotLoop
from ctcc.tuning.results import Result

_PROFILE_FOLDER = "ctcc-profile"


def summarise(builds: FileBuilds, workloads: Workloads, result: Result, hot: list[HotLoop]) -> ProgramSummary:
    sources = builds.sources
    job = builds.job(result.best)
    changes = job.changes(result.best)
    summary: ProgramSummary = {
        **summarise_result(result, workloads.rules, lambda name: _spelling(builds, name, result.best)),
        "sources": [source.path for source in sources.invocation.sources],
        "output": str(sources.output),
        "workloads": list(workloads.runs or ["{}"]),
        "baseline": _command(builds, sources.baseline),
        "command": _command(builds, result.best),
        "reproduce": _reproduction(builds, workloads, result.best),
        "patch": render_patch(job.directives(result.best), additions(job, result.best)).diff,
        "hot_loops": [each.summary(changes.get(each.loop.key, [])) for each in hot],
        "notes": [*sources.notes, *result.notes],
        "cautions": [*_cautions(builds, result.best), *joint.how_to_start(result.best, sources.output)],
        "start_with": joint.starting_words(result.best),
    }
    if peak := builds.peaks.summary(builds.artefact(result.best).build):
        summary["peak_memory"] = peak
    return summary


def _cautions(builds: FileBuilds, best: Settings) -> list[str]:
    """What the winner needs of the machine that runs it, and the baseline did not."""
    own, cautions = builds.sources.own, []
    if "target" in best:
        cautions.append(f"It needs the CPU of its target: {own.target_description}.")
    if HOT_CLONES in best:
        cautions.append("Only a compile through ctcc makes its AVX2 clones.")
    if Trait.OPENMP in own.invocation.traits and builds.job(best).compiler.family != own.compiler.family:
        cautions.append(
            f"It uses {builds.job(best).compiler.family}'s OpenMP runtime. Name your compiler to keep yours."
        )
    return cautions


def _spelling(builds: FileBuilds, name: str, settings: Settings) -> list[str]:
    job = builds.job(settings)
    if name == "compiler":
        return [_compiler_name(job.compiler.command[0])]
    if name == "pgo":
        return ["-fprofile-use"]
    if name in MEMORY_KNOBS:
        return [f"{name}={settings[name]}"]
    if name == HOT_CLONES:
        return [f"AVX2 clones of {', '.join(builds.hot_functions)}"]
    if name.startswith("omp_"):
        return joint.spelling(name, settings)
    if split_loop_knob(name) or name in NEST_KNOBS:
        places = job.changes({name: settings[name]}).items()
        return [f"{lines[0]} at {Path(key[0]).name}:{key[1]}" for key, lines in places]
    return job.speller.spell(name, settings) or []


def _command(builds: FileBuilds, settings: Settings, extra: list[str] | None = None) -> list[str]:
    job = builds.job(settings)
    added = [*builds.flags(settings), *(extra or []), *(memory_words(job.compiler, settings) or [])]
    return [_compiler_name(job.compiler.command[0]), *job.invocation.with_added(added)]


def _reproduction(builds: FileBuilds, workloads: Workloads, settings: Settings) -> list[str]:
    """Shell lines that build the winner without ctcc, once any patch is applied."""
    if "pgo" not in settings:
        return [shlex.join(_command(builds, settings))]
    job = builds.job(settings)
    instrument, use = (job.speller.profile_flags(_PROFILE_FOLDER, generate) for generate in (True, False))
    commands = [
        ["rm", "-rf", _PROFILE_FOLDER],
        ["mkdir", _PROFILE_FOLDER],
        _command(builds, profile_settings(settings), instrument),
        *(launch.argv for launch in workloads.launches(os.path.join(".", job.invocation.output or "a.out"))),
        merge_command(job.compiler, _PROFILE_FOLDER),
        _command(builds, settings, use),
    ]
    return [shlex.join(command) for command in commands if command]


def _compiler_name(path: str) -> str:
    name = os.path.basename(path)
    return name if shutil.which(name) == path else path
