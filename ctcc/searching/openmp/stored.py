"""The best settings that a search has confirmed for a command, as far as they apply now."""

from ctcc.driver.target import this_machine
from ctcc.searching.openmp.host import Host
from ctcc.searching.openmp.program import Program
from ctcc.searching.openmp.space import as_far_as_possible, claimed_knobs, openmp_space, users_variables
from ctcc.store.database import Store
from ctcc.toolchains.knobs import Settings

_UNTUNED = "so it runs with the defaults. Run `ctcc omp tune` on it."


def host_features(host: Host) -> dict[str, float]:
    """What has to be the same for a record to apply, besides the kind of machine."""
    return {"cpus": host.cpus, "most_threads": host.most_threads, "numa_nodes": len(host.nodes)}


def stored_best(program: Program, host: Host) -> tuple[Settings, list[str]]:
    """With what the user should be told about them."""
    name, here = program.command[0], this_machine().key()
    runs = sorted(Store().runs("openmp", program.subject()), key=lambda run: run.measured_at)
    verdicts = [run for run in runs if (run.stage, run.outcome) == ("confirmation", "ok")]
    if not verdicts:
        why = "has changed since it was tuned" if program.was_tuned and not runs else "has no stored settings"
        return {}, [f"{name} {why}, {_UNTUNED}"]
    features = host_features(host).items()
    verdicts = [run for run in verdicts if run.hardware.key == here and features <= run.features.items()]
    if not verdicts:
        return {}, [f"{name} was tuned on other CPUs than it may use now, {_UNTUNED}"]
    alike = [run for run in verdicts if run.workload.startswith(program.workload())]
    best, variables = (alike or verdicts)[-1].settings, users_variables(program.command)
    # Records can be imported, so only what this host's own knobs allow gets through.
    settings = as_far_as_possible(best, openmp_space(host, variables, reads_schedule=True))
    notes = [
        f"Your {variable} stays, in place of the stored {knob}."
        for knob, variable in claimed_knobs(variables).items()
        if knob in best
    ]
    if settings and not alike:
        notes.append(f"{name} was tuned with other arguments. Using those settings.")
    return settings, notes
