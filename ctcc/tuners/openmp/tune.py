"""`ctcc omp tune`: searches for the best way to start one OpenMP program."""

import os
import re
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.searching.launch_tuning import Launches, how_to_start, input_file, tune_launches
from ctcc.searching.openmp.host import started_with, this_host
from ctcc.searching.openmp.program import RUNTIME_FILE, OpenMPUse, Program, host_features, read_use
from ctcc.searching.openmp.rejections import with_rejections_explained
from ctcc.searching.openmp.space import claimed_knobs, crowding, openmp_seeds, openmp_space, users_variables
from ctcc.searching.records import RunRecords
from ctcc.searching.summary import LaunchSummary
from ctcc.tuners.openmp.running import stored_start
from ctcc.tuning.output_files import outputs_set_aside
from ctcc.tuning.plan import Budget
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.results import Observer
from ctcc.tuning.subject import Rules

_INITIALISED = re.compile(r"(?:calling init|initialize program): (.+)")


def tune_openmp(
    program: Program, outputs: tuple[str, ...], rules: Rules, budget: Budget, observer: Observer
) -> LaunchSummary:
    host, variables, stdin = this_host(), users_variables(program.command), input_file()
    baseline = Launch(program.command, stdin=stdin, outputs=outputs, program=program.command[0])
    files, use = _survey(baseline, program.named, rules.time_limit)
    space = openmp_space(host, variables, use.reads_schedule)
    notes = [f"Your {name}={variables[name]} stays." for name in claimed_knobs(variables).values()]
    notes += crowding(host, variables, {})
    if not space.knobs:
        raise CtccError(
            " ".join(["No setting is left to search.", *notes, "Unset those variables, or allow more CPUs."])
        )
    notes.append(
        f"Searching {', '.join(space.knobs)} for {use.runtime} "
        f"with at most {host.most_threads} thread{'s' * (host.most_threads > 1)}."
    )
    if not use.reads_schedule:
        notes.append("No loop has schedule(runtime), so the schedule cannot be tuned from outside.")
    features, input_stamp = host_features(host), stdin and cache.stamp(stdin)
    conditions = replace(rules, time_limit=0), outputs, variables, features, input_stamp, *rules.allowances
    subject, workload = program.subject(files), program.workload(*conditions)
    records = RunRecords("openmp", subject, workload, use.runtime, features)
    start = partial(started_with, launch=baseline, host=host)
    launches = Launches(space, start, openmp_seeds(host, space), notes)
    summary = tune_launches(launches, records, rules, budget, observer)
    program.note_files(files)
    stored_start(list(program.command))  # so that even the first `omp run` is quick
    summary["cautions"] = how_to_start(summary, ["omp", "run", "--", *program.command])
    return with_rejections_explained(summary, observer)


def _survey(launch: Launch, named: list[Path], time_limit: float) -> tuple[list[Path], OpenMPUse]:
    """The files that call the runtime, behind any script or interpreter, from the loader's log of one run.

    `named` are the command's files, for a static program, which the loader never sees.
    """
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch, Processes() as processes:
        logging = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{scratch}/loader"}
        with outputs_set_aside(launch):
            run = processes.run(replace(launch, env=os.environ | logging), time_limit)
        logs = [os.fsdecode(log.read_bytes()) for log in Path(scratch).iterdir()]
    if not run.succeeded:
        remedy = "give it less work, or raise --timeout" if run.timed_out else "check its arguments and input"
        cause = f"The command {run.ending}. It has to succeed before it can be tuned"
        raise CtccError(f"{cause}: {remedy}.\n{run.error_tail()}".strip())
    loaded = {name for log in logs if RUNTIME_FILE.search(log) for name in _INITIALISED.findall(log)}
    runtimes = {name: found[1] for name in sorted(loaded) if (found := RUNTIME_FILE.search(name))}
    paths = {*named, *(Path(name).resolve() for name in loaded - runtimes.keys())}
    uses = {path: use for path in sorted(paths) if (use := read_use(path))}
    if not uses and not runtimes:
        raise CtccError(
            "The command loads no OpenMP runtime, so no setting could change it. "
            "Compile and link the program with -fopenmp."
        )
    # The loader logs a program by the name it was called by, which a script's `cd` or PATH can hide from us.
    unseen = not uses or not all(path.exists() for path in paths)
    runtime = min(runtimes.values() or [use.runtime for use in uses.values()])
    return list(uses), OpenMPUse(runtime, unseen or any(use.reads_schedule for use in uses.values()))
