"""One round: `ctcc tune` on a snapshot of a project, unless nothing has changed since the last."""

import os
from functools import partial
from pathlib import Path

from ctcc import cache
from ctcc.driver.lock import content_digest
from ctcc.driver.preferences import Preferences
from ctcc.driver.target import this_machine
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.searching.budget import Budget
from ctcc.searching.installed import installed_compilers
from ctcc.toolchains.invocation import HEADER_SUFFIXES, LANGUAGES
from ctcc.toolchains.knobs import KNOBS, MEMORY_KNOBS
from ctcc.tuners.background import winners
from ctcc.tuners.background.quiet_runner import Books, OutOfTime, QuietRunner
from ctcc.tuners.background.retraining import retrain_if_due
from ctcc.tuners.background.state import Approval, encode
from ctcc.tuners.project.tune import tune_project
from ctcc.tuning.results import NOT_COMPARING, Observer, Stage, Trial

_INPUTS = (
    *LANGUAGES,
    *HEADER_SUFFIXES,
    ".cuh",
    ".inc",
    ".mk",
    ".am",
    "akefile",
    "CMakeLists.txt",
    "meson.build",
)


def sample(approval: Approval, foreground: bool, observer: Observer) -> None:
    """Raises KeyboardInterrupt if it is stopped. The store keeps its trials, and the next round resumes."""
    books, version = Books(approval, foreground), _version_of(approval)
    findings = books.findings
    if version == findings.sampled:
        observer.note("Nothing has changed since the last round.")
        return
    findings.sampled, findings.not_compared = "", ()
    try:
        findings.outcome = _search(books, _Counter(books, observer))
        findings.sampled = version
    except OutOfTime:
        findings.outcome = "the day's time ran out; if it always does, give `ctcc background on` more --time"
    except CtccError as error:
        findings.outcome = f"failed: {error}"
    finally:
        books.save()
    try:
        if not books.is_overspent() and retrain_if_due():
            observer.note("Retrained the local model.")
    except CtccError as error:
        observer.note(f"Could not retrain the local model: {error}")
    finally:
        books.save()


def _search(books: Books, observer: Observer) -> str:
    approval, limits = books.approval, books.approval.limits
    seconds = None if books.foreground else max(1.0, limits.daily_seconds - books.findings.seconds_today)
    budget = Budget(limits.trials, seconds)
    earlier = winners.read(approval.folder, winners.APPLIED)
    tuned = tune_project(approval.project, budget, observer, partial(QuietRunner, books), earlier)
    if tuned.summary["interrupted"]:
        raise KeyboardInterrupt
    before = tuned.summary.get("without_search")
    books.findings.over_earlier = before["gain"]["speedup"] if before and before["gain"] else None
    if not tuned.beats_plain:
        winners.withdraw(approval.folder)
        return "nothing beat a plain compile" if before else "nothing beat the project's own flags"
    winners.promote(approval.folder, tuned.lock, tuned.profiles, tuned.own_family)
    books.findings.beat_plain = True
    return "confirmed a winner"


def _version_of(approval: Approval) -> str:
    digests = []
    for parent, folders, names in os.walk(approval.project.root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "CMakeFiles")
        paths = (Path(parent, name) for name in sorted(names) if name.endswith(_INPUTS))
        digests += [(str(path), content_digest(str(path))) for path in paths if path.is_file()]
    compilers = [(each.family, each.version) for each in installed_compilers()]
    hardware = Preferences(str(approval.project.root), Watched()).target(cross=False)[0]
    # The knobs too: a winner that names a retired one has to be found anew.
    machines = this_machine().key(), hardware and hardware.key()
    return cache.digest(digests, compilers, machines, list((KNOBS | MEMORY_KNOBS).items()), encode(approval))


class _Counter(Observer):
    def __init__(self, books: Books, observer: Observer) -> None:
        self._books, self._observer = books, observer

    def stage(self, stage: Stage) -> None:
        self._observer.stage(stage)

    def note(self, text: str) -> None:
        # Nobody is watching a worker, so `status` has to say it.
        if text.startswith(NOT_COMPARING):
            self._books.findings.not_compared += (text,)
        self._observer.note(text)

    def time_left(self, seconds: float) -> None:
        self._observer.time_left(seconds)

    def trial(self, trial: Trial) -> None:
        self._books.findings.trials += 1
        self._books.save()
        self._observer.trial(trial)
