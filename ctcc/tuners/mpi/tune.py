"""`ctcc mpi tune`: searches for the parameters that run one MPI job fastest."""

from dataclasses import replace
from functools import partial

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.searching.launch_tuning import Launches, how_to_start, input_file, tune_launches
from ctcc.searching.records import RunRecords
from ctcc.searching.summary import LaunchSummary
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.deciding import predict
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.parameters import PORTFOLIO
from ctcc.tuners.mpi.profile import attributes_of, save_profile
from ctcc.tuners.mpi.profiling import profile_quietly
from ctcc.tuners.mpi.running import stored_start
from ctcc.tuning.output_files import outputs_set_aside
from ctcc.tuning.plan import Budget
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.results import Observer
from ctcc.tuning.subject import Rules


def tune_mpi(
    job: MpiJob, outputs: tuple[str, ...], rules: Rules, budget: Budget, observer: Observer
) -> LaunchSummary:
    job.require_launcher()
    baseline = Launch(job.command, stdin=input_file(), outputs=outputs)
    with Processes() as processes, outputs_set_aside(baseline):
        profile = profile_quietly(job, baseline, processes, rules.time_limit)
    save_profile(job.key, profile)
    library = find_library(job, profile)
    controls = Controls(job, library, profile, any_order=bool(rules.tolerance))
    if not controls.space.knobs:
        raise CtccError(" ".join(["No setting is left to search.", *controls.notes]))
    attributes = attributes_of(profile)
    notes = [
        f"{library.name}: {profile.ranks} ranks, {attributes['mpi_time_share']:.0%} of the time in MPI. "
        f"Searching {', '.join(controls.space.knobs)}.",
        *controls.notes,
    ]
    input_stamp = baseline.stdin and cache.stamp(baseline.stdin)
    conditions = replace(rules, time_limit=0), outputs, input_stamp, *rules.allowances
    features = attributes | {"tolerance": rules.tolerance or 0}
    records = RunRecords("mpi", job.subject, job.workload + cache.digest(conditions), library.name, features)
    # MPICH leaves ranks unbound.
    seeds = [predict(controls).settings, *PORTFOLIO[library.family], {"binding": "core"}]
    seeds = [seed for seed in map(controls.space.canonical, seeds) if seed]
    launches = Launches(controls.space, partial(controls.launch, baseline=baseline), seeds, notes)
    summary = tune_launches(launches, records, rules, budget, observer)
    stored_start(job, rules.tolerance or 0)  # so that even the first `mpi run` is quick
    options = ["--name", job.name] if job.name else []
    options += ["--tolerance", str(rules.tolerance)] if rules.tolerance else []
    return {
        **summary,
        "sources": job.programs[:1] or [job.command[0]],
        "profile": attributes,
        "cautions": how_to_start(summary, ["mpi", "run", *options, "--", *job.command]),
    }
