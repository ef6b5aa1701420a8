"""A project's finished search as plain data, in the shape of a single program's."""

import os
import shlex
from collections.abc import Callable, Iterator

from ctcc.driver.job import Job
from ctcc.driver.nests import additions
from ctcc.program.patch import Addition, render_patch
from ctcc.searching.knob_space import HOT_CLONES
from ctcc.searching.summary import LoopSummary, ProjectSummary, gain_of, summarise_result
from ctcc.toolchains.knobs import (
    MEMORY_KNOBS,
    NEST_KNOBS,
    Settings,
    loop_knob,
    split_file_knob,
    split_loop_knob,
)
from ctcc.toolchains.spelling import Speller
from ctcc.tuners.project.builds import HotFile, ProjectBuilds
from ctcc.tuners.project.hot import where_compiled, working_in
from ctcc.tuners.project.shims import RECIPE, fortran_compiler
from ctcc.tuning.results import Comparison, Result

Place = tuple[str, int, int]


def summarise(builds: ProjectBuilds, result: Result, held_out: Comparison | None) -> ProjectSummary:
    project, best = builds.project, result.best
    commands = " && ".join(filter(None, (project.clean, project.configure, project.build)))
    named = any(each.named for each in builds.compiles)
    variables = RECIPE if named else "CC=ctcc CXX=ctcc++"
    if builds.has_fortran:
        variables = f"{RECIPE} FC={shlex.quote(fortran_compiler('ctcc'))}"
    pragmas, nests = _by_place(builds, best, Job.directives), _additions(builds, best)
    with working_in(project.root):
        patch = render_patch(pragmas, nests).diff
    summary: ProjectSummary = {
        **summarise_result(result, project.rules, lambda name: _spelling(builds, name, best)),
        "project": str(project.root),
        "sources": [project.root.name],
        "output": "",
        "workloads": list(project.runs),
        "held_out": {"workload": project.held_out or "", **gain_of(held_out)} if held_out else None,
        "baseline": ["sh", "-c", project.build]
        if "'" in shlex.join(project.build.split())
        else project.build.split(),
        "reproduce": [
            f"export {variables}",
            f"{commands}  # from a clean tree, with any CMake, Meson or autoconf folder configured anew",
        ],
        "patch": patch,
        "hot_files": [{"file": hot.path, "share": hot.share} for hot in builds.hot],
        "hot_loops": list(_hot_loops(builds, best)),
        "notes": [*builds.notes, *result.notes],
        "cautions": [],
    }
    if peak := builds.peaks.summary(builds.artefact(best).build):
        summary["peak_memory"] = peak
    return summary


def _hot_loops(builds: ProjectBuilds, settings: Settings) -> Iterator[LoopSummary]:
    changes = _by_place(builds, settings, Job.changes)
    for hot in builds.hot:
        for each in hot.loops:
            place = _in_project(builds, hot, each.loop.key)
            yield {**each.summary(changes.get(place, [])), "file": place[0], "share": each.share * hot.share}


def _hot_jobs(builds: ProjectBuilds, settings: Settings) -> Iterator[tuple[HotFile, Job, Settings]]:
    """Each hot file with the settings of its loops, from within the folder where it is compiled."""
    for unit, hot in enumerate(builds.hot):
        own = {name: value for name, value in settings.items() if name in (*NEST_KNOBS, "level")}
        if own.get("nests") == "unreached":
            del own["nests"]
        for name, value in settings.items():
            if (loop := split_loop_knob(name)) and loop[0] == unit:
                own[loop_knob(0, *loop[1:])] = value
        if job := hot.jobs.get(settings["compiler"]):
            with where_compiled(hot, builds):
                yield hot, job, own


def _by_place(
    builds: ProjectBuilds, settings: Settings, ask: Callable[[Job, Settings], dict[Place, list[str]]]
) -> dict[Place, list[str]]:
    return {
        _in_project(builds, hot, place): lines
        for hot, job, own in _hot_jobs(builds, settings)
        for place, lines in ask(job, own).items()
    }


def _additions(builds: ProjectBuilds, settings: Settings) -> list[Addition]:
    return [
        each._replace(source=_in_project(builds, hot, (each.source, 0, 0))[0])
        for hot, job, own in _hot_jobs(builds, settings)
        for each in additions(job, own)
    ]


def _in_project(builds: ProjectBuilds, hot: HotFile, place: Place) -> Place:
    return os.path.relpath(os.path.join(hot.compile.folder, place[0]), builds.builder.trees.place), *place[1:]


def _spelling(builds: ProjectBuilds, name: str, settings: Settings) -> list[str]:
    speller = Speller(builds.compilers[settings["compiler"]], builds.hardware)
    if name in ("compiler", "pgo"):
        return [settings[name] if name == "compiler" else "-fprofile-use"]
    if name in MEMORY_KNOBS:
        return [f"{name}={settings[name]}"]
    if name == HOT_CLONES:
        return [
            f"AVX2 clones of {', '.join(each for names in builds.hot_functions.values() for each in names)}"
        ]
    if split_loop_knob(name):
        places = _by_place(builds, {"compiler": settings["compiler"], name: settings[name]}, Job.changes)
        return [f"{lines[0]} at {place[0]}:{place[1]}" for place, lines in places.items()]
    if file := split_file_knob(name):
        words = speller.spell(file[1], {file[1]: settings[name]})
        return [*(words or ()), f"for {builds.hot[file[0]].path}"]
    if settings[name] == "unreached":
        return ["rewritten loop nests only in files that the workload does not run"]
    if name in NEST_KNOBS:
        return ["rewritten loop nests" if name == "nests" else f"nests jammed {settings[name]} at a time"]
    return speller.spell(name, settings) or []
