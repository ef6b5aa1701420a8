"""The best settings that a search has confirmed for a program, as far as they apply now."""

from ctcc.driver.target import this_machine
from ctcc.searching.openmp.host import Host
from ctcc.searching.openmp.program import Program
from ctcc.searching.openmp.space import (
    as_far_as_possible,
    claimed_knobs,
    crowding,
    openmp_space,
    users_variables,
)
from ctcc.store.database import Store
from ctcc.toolchains.knobs import Settings


def host_features(host: Host) -> dict[str, float]:
    """What has to be the same for a record to apply, besides the kind of machine."""
    return {"cpus": host.cpus, "most_threads": host.most_threads, "numa_nodes": len(host.nodes)}


def stored_settings(program: Program, host: Host) -> dict[str, tuple[Settings, list[str]]]:
    """With notes for the user, by the digest of the arguments that were tuned. "" stands for any others."""
    name, here, variables = program.command[0], this_machine().key(), users_variables(program.command)
    runs = sorted(Store().runs("openmp", program.subject()), key=lambda run: run.measured_at)
    verdicts = [run for run in runs if (run.stage, run.outcome) == ("confirmation", "ok")]
    features = host_features(host).items()
    usable = [run for run in verdicts if run.hardware.key == here and features <= run.features.items()]
    if not usable:
        why = "has changed since it was tuned" if program.was_tuned and not runs else "has no stored settings"
        why = "was tuned on other CPUs than it may use now" if verdicts else why
        note = f"{name} {why}, so it runs with the defaults. Run `ctcc omp tune` on it."
        return {"": ({}, [note, *crowding(host, variables, {})])}
    space, found = openmp_space(host, variables, reads_schedule=True), {}
    latest = {run.workload[: len(program.workload())]: run.settings for run in usable}
    for arguments, best in (latest | {"": usable[-1].settings}).items():
        # Records can be imported, so only what this host's own knobs allow gets through.
        settings = as_far_as_possible(best, space)
        notes = [
            f"Your {variable} stays, in place of the stored {knob}."
            for knob, variable in claimed_knobs(variables).items()
            if knob in best
        ]
        if settings and not arguments:
            notes.append(f"{name} was tuned with other arguments. Using those settings.")
        found[arguments] = settings, notes + crowding(host, variables, settings)
    return found
