"""A search's progress and result, for a terminal."""

import shlex
import sys

from ctcc.searching.summary import Summary
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.retired import retired_in
from ctcc.tuning.results import Observer, Outcome, Stage, Trial

_STAGES = {
    Stage.RACE: "Timing the best few again",
    Stage.PRUNE: "Removing the knobs that do not matter",
    Stage.CONFIRM: "Confirming on fresh runs",
}


def describe_settings(settings: Settings) -> str:
    return " ".join(value if name == "compiler" else f"{name}={value}" for name, value in settings.items())


def describe_gain(speedup: float, interval: list[float]) -> str:
    return f"{speedup:.2f}× (95% interval {interval[0]:.2f}–{interval[1]:.2f})"


class Progress(Observer):
    """One line for each trial, on standard error, so that a log keeps them too."""

    def __init__(self, trials: int | None) -> None:
        self._total = f"/{trials}" if trials else ""
        self._best = 1.0

    def stage(self, stage: Stage) -> None:
        if stage in _STAGES:
            self.note(f"{_STAGES[stage]}...")

    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def trial(self, trial: Trial) -> None:
        if trial.outcome is Outcome.MEASURED and trial.speedup:
            outcome = f"{trial.speedup:.2f}×" + (" *" if trial.speedup > self._best else "")
            self._best = max(self._best, trial.speedup)
        else:
            outcome = trial.outcome.value.replace("-", " ")
        count = f"{trial.number}{self._total}"
        why = "  (the reference for that compiler)" if trial.origin == "plain" else ""
        why += f"  ({trial.detail})" if trial.outcome is Outcome.DUPLICATE else ""
        self.note(f"{count:>7}  {outcome:<12}  {describe_settings(trial.settings)}{why}")


def describe_search(summary: Summary) -> str:
    baseline = shlex.join(summary["baseline"])
    tried = "settings" if "tuner" in summary else "builds"
    counts = f"{summary['trials']} {tried} tried, {summary['rejected']} rejected for wrong output."
    kept = f", at {summary['output']}" if summary["output"] else ""
    if not summary["confirmed"]:
        verdict = "Interrupted" if summary["interrupted"] else "Nothing beat the baseline"
        return f"{verdict}. {counts}\nKept{kept}: {baseline}"
    if summary["objective"] == "size":
        lines = [f"Confirmed: {summary['speedup']:.2f}× smaller than {baseline}"]
    else:
        lines = [
            f"Confirmed speed-up: {describe_gain(summary['speedup'], summary['interval'])} over {baseline}"
        ]
    if len(summary["workload_speedups"]) > 1:
        each = zip(summary["workloads"], summary["workload_speedups"], strict=True)
        lines += [f"  {speedup:.2f}×  {workload}" for workload, speedup in each]
    lines += [counts, f"Winner{kept}: {describe_settings(summary['best'])}"]
    lines += [f"  {each['speedup']:.2f}× from {' '.join(each['flags'])}" for each in summary["contributions"]]
    lines += summary.get("cautions", ())
    if retired := retired_in(summary["best"]):
        lines.append(f"ctcc no longer has {' '.join(retired)}, which can give wrong results. Search again.")
    first = ", once the patch from --emit-patch is applied" if summary["patch"] else ""
    how = "To build with the lock" if "project" in summary else f"To build it without ctcc{first}"
    how = "To run it without ctcc" if "tuner" in summary else how
    lines += [f"{how}:", *(f"  {line}" for line in summary["reproduce"])]
    return "\n".join(lines)
