"""`ctcc omp tune`: searches for the best way to start one OpenMP program."""

import os
import shlex
from dataclasses import replace
from functools import partial

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.searching.budget import Budget
from ctcc.searching.launch_tuning import Launches, tune_launches
from ctcc.searching.openmp.host import this_host
from ctcc.searching.openmp.program import Program
from ctcc.searching.openmp.rejections import with_rejections_explained
from ctcc.searching.openmp.space import claimed_knobs, openmp_seeds, openmp_space, users_variables
from ctcc.searching.openmp.starting import started_with
from ctcc.searching.openmp.stored import host_features
from ctcc.searching.run_records import RunRecords
from ctcc.searching.summary import LaunchSummary
from ctcc.tuners.openmp.survey import survey
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Observer
from ctcc.tuning.subject import Rules


def tune_openmp(
    program: Program, outputs: tuple[str, ...], rules: Rules, budget: Budget, observer: Observer
) -> LaunchSummary:
    host, variables, stdin = this_host(), users_variables(program.command), _input_file()
    baseline = Launch(program.command, stdin=stdin, outputs=outputs, program=program.command[0])
    found = survey(baseline, program.named, rules.time_limit)
    space = openmp_space(host, variables, found.use.reads_schedule)
    notes = [f"Your {name}={variables[name]} stays." for name in claimed_knobs(variables).values()]
    if not space.knobs:
        raise CtccError(
            " ".join(["No setting is left to search.", *notes, "Unset those variables, or allow more CPUs."])
        )
    notes.append(
        f"Searching {', '.join(space.knobs)} for {found.use.runtime} "
        f"with at most {host.most_threads} thread{'s' * (host.most_threads > 1)}."
    )
    if not found.use.reads_schedule:
        notes.append("No loop has schedule(runtime), so the schedule cannot be tuned from outside.")
    for note in notes:
        observer.note(note)
    conditions = (
        replace(rules, time_limit=0),
        outputs,
        variables,
        host_features(host),
        stdin and cache.stamp(stdin),
        *rules.allowances,
    )
    records = RunRecords(
        "openmp",
        program.subject(found.files),
        program.workload(*conditions),
        found.use.runtime,
        host_features(host),
    )
    start = partial(started_with, launch=baseline, host=host)
    launches = Launches(space, start, openmp_seeds(host, space), records.earlier_trials())
    summary = tune_launches(launches, records, rules, budget, observer)
    program.note_files(found.files)
    summary["notes"] = [*notes, *summary["notes"]]
    summary["cautions"] = [f"Start it with: ctcc omp run -- {shlex.join(program.command)}"]
    return with_rejections_explained(summary, observer)


def _input_file() -> str | None:
    """Standard input, if it is a file, which every run can read afresh."""
    path = os.path.realpath("/proc/self/fd/0")
    return path if os.path.isfile(path) else None
