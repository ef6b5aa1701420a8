"""What `ctcc mpi run` sets, with no search: a confirmed winner, else the model's choice, else nothing."""

import math
import shlex
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import msgspec

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.learning.model_files import paths_of
from ctcc.learning.mpi_model import MODEL_FILE, LibraryModel, Rule, load_mpi_model, may_predict, on_machine
from ctcc.store.database import Store
from ctcc.switches import is_set
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.job import History, MpiJob
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.profile import attributes_of, load_profile, profile_path, traffic_of
from ctcc.tuning.processes import Launch, with_variables
from ctcc.tuning.space import Settings

# An eager message that comes early waits in the receiver's memory.
_LARGEST_UNASKED_BYTES = 4 << 20

Explanation = dict[str, Any]

_UNPROFILED = "This command has no profile yet. Its first `ctcc mpi run` takes one, with the defaults."
_NO_PROGRAM = " It names no program that exists here, so check its paths."


@dataclass(frozen=True)
class Decision:
    source: Literal["measured", "model", "default"]
    reason: str
    settings: Settings = field(default_factory=dict)
    speedup: float | None = None  # measured for this command, or seen on the training runs like it
    model: LibraryModel | None = None
    rule: Rule | None = None
    warnings: list[str] = field(default_factory=list)
    on_trial: str = ""  # a digest of the settings, if the user's own runs judge them


class JobAdvice(NamedTuple):
    controls: Controls
    decision: Decision
    watched: "dict[str, cache.Stamp]"  # the files that it follows from


def advise(job: MpiJob, tolerance: float) -> JobAdvice | None:
    """None if the job has no profile yet."""
    job.require_launcher()
    sources = [str(profile_path(job.key)), Store().path, *paths_of(MODEL_FILE), *job.settings_files]
    watched = cache.stamps(sources)
    if not (profile := load_profile(job.key)):
        return None
    library = find_library(job, profile)
    watched |= cache.stamps([profile.library_file, *library.files])
    controls = Controls(job, library, profile, any_order=bool(tolerance))
    if is_set("CTCC_FROZEN"):
        return JobAdvice(controls, predict(controls), watched)
    return JobAdvice(
        controls, _measured(job, controls, tolerance) or _on_trial(job, predict(controls)), watched
    )


def _on_trial(job: MpiJob, predicted: Decision) -> Decision:
    if not predicted.settings:
        return predicted
    digest = cache.digest(sorted(predicted.settings.items()))
    if History(job.workload, digest).has_lost:
        reason = "The predicted settings lost to the defaults in your runs. --profile tries them again."
        return Decision("measured", reason, warnings=predicted.warnings)
    return replace(predicted, on_trial=digest)


def _measured(job: MpiJob, controls: Controls, tolerance: float) -> Decision | None:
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
        is_greedy = is_bulky and settings.get("eager_limit") == "unlimited"
        return controls.allow(settings) and may_predict(settings, attributes) and not is_greedy

    if rule and (choice := rule.best(allow)):
        where = "this kind of machine" if model is own else "all measured machines"
        reason = (
            f"In {rule.runs} similar runs of {rule.programs} programs on {where}, these settings gave "
            f"{choice.speedup:.2f}×, and {choice.worst:.2f}× at worst."
        )
        return Decision("model", reason, choice.settings, choice.speedup, model, rule, warnings)
    but = "Nothing that is left for ctcc to set" if rule and rule.choices else "No setting"
    return Decision("model", f"{but} was safely ahead on similar runs.", {}, None, model, rule, warnings)


def explain(job: MpiJob, advice: JobAdvice | None) -> Explanation:
    untouched = {"settings": {}, "variables": {}, "launch": list(job.command), "command": list(job.command)}
    if not advice:
        reason = _UNPROFILED + _NO_PROGRAM * (not job.programs)
        return {"source": "default", "reason": reason, **untouched, "notes": [], "profile": None}
    controls, decision = advice.controls, advice.decision
    profile, model = controls.profile, decision.model
    variables, argv = (
        controls.variables(decision.settings),
        controls.launch(decision.settings, Launch(job.command)).argv,
    )
    notes = [*decision.warnings, *controls.notes]
    if decision.on_trial and History(job.workload, decision.on_trial).wants_defaults:
        notes.append("The next `ctcc mpi run` has the defaults, to check that these settings gain.")
    if model and profile.ranks > model.most_ranks:
        notes.append(
            f"The model has seen at most {model.most_ranks} ranks. `ctcc mpi tune` would check its choice."
        )
    sizes: dict[int, int] = {}
    for each in traffic_of(profile):
        limit = 1 << math.ceil(math.log2(max(each.size, 1)))
        sizes[limit] = sizes.get(limit, 0) + each.messages
    calls = {
        name: {"calls": each.calls, "seconds": each.nanoseconds / 1e9} for name, each in profile.calls.items()
    }
    return {
        "source": decision.source,
        "reason": decision.reason,
        "settings": decision.settings,
        "variables": variables,
        "launch": list(argv),
        "command": with_variables(variables.items(), argv),
        "notes": notes,
        "speedup": decision.speedup,
        "library": controls.library.name,
        "knobs": {name: knob.values for name, knob in controls.space.knobs.items()},
        "reduct": model.reduct if model else [],
        "rule": decision.rule and msgspec.to_builtins(decision.rule) | {"text": decision.rule.text},
        "profile": attributes_of(profile) | {"calls": calls, "messages_up_to_bytes": sizes},
    }


def job_script(explanation: Explanation) -> str:
    exports = [f"export {name}={shlex.quote(value)}" for name, value in explanation["variables"].items()]
    return "\n".join([f"# {explanation['reason']}", *exports, shlex.join(explanation["launch"])])


def describe(explanation: Explanation) -> str:
    lines = {}
    if profile := explanation["profile"]:
        by_time = sorted(profile["calls"].items(), key=lambda item: -item[1]["seconds"])
        lines = {
            "Job": f"{explanation['library']}, {profile['ranks']:.0f} ranks on {profile['nodes']:.0f} "
            f"node{'s' * (profile['nodes'] > 1)}, {profile['mpi_time_share']:.0%} of their time in MPI",
            "Calls": ", ".join(
                f"{name} {each['calls']} ({each['seconds']:.2g} s)" for name, each in by_time[:6]
            ),
            "Messages": ", ".join(
                f"about {count} up to {size} B" for size, count in profile["messages_up_to_bytes"].items()
            ),
            "Reduct": ", ".join(
                f"{name} = {profile[name]:g}" for name in explanation["reduct"] if name in profile
            ),
            "Rule": explanation["rule"]["text"] if explanation["rule"] else "",
        }
    lines |= {
        "Source": f"{explanation['source']}. {explanation['reason']}",
        "Settings": " ".join(f"{name}={value}" for name, value in explanation["settings"].items())
        or "the defaults",
        "Command": shlex.join(explanation["command"]),
    }
    return "\n".join(
        [*(f"{label:<9} {text}" for label, text in lines.items() if text), *explanation["notes"]]
    )
