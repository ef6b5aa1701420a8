"""A decision as plain data, as text, and as lines for a job script."""

import math
import shlex
from typing import Any

import msgspec

from ctcc.tuners.mpi.deciding import JobAdvice
from ctcc.tuners.mpi.history import History
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.profile import attributes_of, traffic_of
from ctcc.tuning.processes import Launch, with_variables

Explanation = dict[str, Any]

_UNPROFILED = "This command has no profile yet. Its first `ctcc mpi run` takes one, with the defaults."


def explain(job: MpiJob, advice: JobAdvice | None) -> Explanation:
    untouched = {"settings": {}, "variables": {}, "launch": list(job.command), "command": list(job.command)}
    if not advice:
        return {"source": "default", "reason": _UNPROFILED, **untouched, "notes": [], "profile": None}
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
