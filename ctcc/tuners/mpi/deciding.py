"""What `ctcc mpi run` sets, with no search: a confirmed winner, else the model's choice, else nothing."""

from dataclasses import dataclass, field
from typing import Literal

from ctcc.driver.target import this_machine
from ctcc.learning.mpi_model import LibraryModel, Rule, load_mpi_model, on_machine
from ctcc.store.database import Store
from ctcc.switches import is_set
from ctcc.tuners.mpi.attributes import attributes_of, traffic_of
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.job import Job
from ctcc.tuning.space import Settings

# An eager message that comes early waits in the receiver's memory.
_LARGEST_UNASKED_BYTES = 4 << 20


@dataclass(frozen=True)
class Decision:
    source: Literal["measured", "model", "default"]
    reason: str
    settings: Settings = field(default_factory=dict)
    speedup: float | None = None  # measured for this command, or seen on the training runs like it
    model: LibraryModel | None = None
    rule: Rule | None = None
    warnings: list[str] = field(default_factory=list)


def decide(job: Job, controls: Controls, tolerance: float | None) -> Decision:
    return (not is_set("CTCC_FROZEN") and _measured(job, controls, tolerance)) or predict(controls)


def _measured(job: Job, controls: Controls, tolerance: float | None) -> Decision | None:
    verdicts = [
        run
        for run in Store().runs("mpi", job.subject)
        if (run.stage, run.outcome, run.library) == ("confirmation", "ok", controls.library.name)
        and run.workload.startswith(job.workload)
        and controls.allow(run.settings)
        # Without a tolerance, `allow` has seen to it that nothing can change a result.
        and (not tolerance or run.features.get("tolerance", 0) <= tolerance)
    ]
    if not verdicts:
        return None
    latest = max(reversed(verdicts), key=lambda run: run.measured_at)
    found = "confirmed these settings" if latest.settings else "found nothing better than the defaults"
    return Decision("measured", f"`ctcc mpi tune` {found} for this command.", latest.settings, latest.speedup)


def predict(controls: Controls) -> Decision:
    warnings: list[str] = []
    name, attributes = controls.library.name, attributes_of(controls.profile)
    libraries = load_mpi_model(is_set("CTCC_FROZEN"), warnings.append).libraries
    own = libraries.get(on_machine(name, this_machine().properties()))
    model = own if own and not own.unfamiliar(attributes) else libraries.get(name)
    if not model or (why := model.unfamiliar(attributes)):
        why = why if model else f"it has no measurements of {name}"
        reason = f"The model abstains: {why}. Use `ctcc mpi tune`, or `ctcc mpi sample` and `ctcc-train`."
        return Decision("default", reason, warnings=warnings)
    rule = model.rule_for(attributes)
    is_bulky = any(each.size > _LARGEST_UNASKED_BYTES for each in traffic_of(controls.profile))

    def allow(settings: Settings) -> bool:
        return controls.allow(settings) and not (is_bulky and settings.get("eager_limit") == "unlimited")

    if rule and (choice := rule.best(allow)):
        where = "this kind of machine" if model is own else "all measured machines"
        reason = (
            f"In {rule.runs} similar runs of {rule.programs} programs on {where}, these settings gave "
            f"{choice.speedup:.2f}×, and {choice.worst:.2f}× at worst."
        )
        return Decision("model", reason, choice.settings, choice.speedup, model, rule, warnings)
    but = "Nothing that is left for ctcc to set" if rule and rule.choices else "No setting"
    return Decision("model", f"{but} was safely ahead on similar runs.", {}, None, model, rule, warnings)
