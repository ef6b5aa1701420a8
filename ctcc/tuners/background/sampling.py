"""One round: `ctcc tune` on a snapshot of a project, unless nothing has changed; or a search of its nests."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from ctcc import cache
from ctcc.driver.background import COMPILES
from ctcc.driver.command import NESTING_VARIABLE
from ctcc.driver.lock import content_digest
from ctcc.driver.preferences import Preferences
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.searching.installed import installed_compilers
from ctcc.searching.recording import TrialRecorder
from ctcc.toolchains.invocation import HEADER_SUFFIXES, LANGUAGES
from ctcc.toolchains.knobs import KNOBS, MEMORY_KNOBS
from ctcc.tuners.background import winners
from ctcc.tuners.background.quiet_runner import OutOfTime, Quiet, QuietRunner, RoundAccount
from ctcc.tuners.background.retraining import retrain_if_due
from ctcc.tuners.background.state import Approval, encode
from ctcc.tuners.nests.explore import FileNests, read_nests
from ctcc.tuners.project.tune import tune_project
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import NOT_COMPARING, Observer, Trial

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
    account = RoundAccount(approval, foreground)
    findings, version = account.findings, _version_of(approval) if approval.project.has_commands else None
    if version == findings.sampled:
        observer.note("Nothing has changed since the last round.")
        return
    findings.sampled, findings.not_compared = "", ()
    try:
        findings.outcome = (
            _search(account, _Counter(account, observer)) if version else search_nests(account, observer)
        )
        findings.sampled = version or ""
    except OutOfTime:
        findings.outcome = "the day's time ran out; if it always does, give `ctcc background on` more --time"
    except CtccError as error:
        findings.outcome = f"failed: {error}"
    finally:
        account.save()
    try:
        if not account.is_overspent() and retrain_if_due(observer.note):
            observer.note("Retrained the local model.")
    except CtccError as error:
        observer.note(f"Could not retrain the local model: {error}")
    finally:
        account.save()


def _search(account: RoundAccount, observer: Observer) -> str:
    approval, limits = account.approval, account.approval.limits
    seconds = None if account.foreground else max(1.0, limits.daily_seconds - account.findings.seconds_today)
    budget = Budget(limits.trials, seconds)
    earlier = winners.read(approval.folder, winners.APPLIED)
    tuned = tune_project(approval.project, budget, observer, partial(QuietRunner, account), earlier)
    if tuned.summary["interrupted"]:
        raise KeyboardInterrupt
    before = tuned.summary.get("without_search")
    account.findings.over_earlier = before["gain"]["speedup"] if before and before["gain"] else None
    if not tuned.beats_plain:
        winners.withdraw(approval.folder)
        return "nothing beat a plain compile" if before else "nothing beat the project's own flags"
    winners.promote(approval.folder, tuned.lock, tuned.profiles, tuned.own_family)
    account.findings.beat_plain = True
    return "confirmed a winner"


def _version_of(approval: Approval) -> str:
    digests = []
    for parent, folders, names in os.walk(approval.project.root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "CMakeFiles")
        paths = (Path(parent, name) for name in sorted(names) if name.endswith(_INPUTS))
        digests += [(str(path), content_digest(str(path))) for path in paths if path.is_file()]
    compilers = [(each.family, each.version) for each in installed_compilers()]
    hardware = Preferences(str(approval.project.root)).target()[0]
    # The knobs too: a winner that names a retired one has to be found anew.
    machines = this_machine().key(), hardware and hardware.key()
    return cache.digest(digests, compilers, machines, list((KNOBS | MEMORY_KNOBS).items()), encode(approval))


class _Counter(TrialRecorder):
    def __init__(self, account: RoundAccount, observer: Observer) -> None:
        super().__init__(self._count, observer)
        self._account = account

    def note(self, text: str) -> None:
        # Nobody is watching a worker, so `status` has to say it.
        if text.startswith(NOT_COMPARING):
            self._account.findings.not_compared += (text,)
        super().note(text)

    def _count(self, _trial: Trial) -> None:
        self._account.findings.trials += 1
        self._account.save()


def search_nests(account: RoundAccount, observer: Observer) -> str:
    """The latest compile first. A nest that has a winner is done, so a round resumes where it stopped."""
    before, quiet = len(account.findings.nest_winners), Quiet(account)
    waiting = (each for each in (account.approval.folder / COMPILES).glob("*") if each.name.isalnum())
    stamps = {each: stamp for each in waiting if (stamp := cache.stamp(str(each)))}
    for entry in sorted(stamps, key=lambda each: -stamps[each][1]):
        quiet.wait(with_load=True)
        if nests := _nests_of(entry, observer):
            _search_file(nests, account, quiet, observer)
        # A compile in the meantime has queued the file anew.
        if cache.stamp(str(entry)) == stamps[entry]:
            entry.unlink()
    return f"new loop nests searched: {len(account.findings.nest_winners) - before}"


def _nests_of(entry: Path, observer: Observer) -> FileNests | None:
    """None for a file that has gone, or that can have no nests."""
    with suppress(OSError):
        folder, *words = os.fsdecode(entry.read_bytes()).split("\0")
        os.chdir(folder)
        os.environ.pop(NESTING_VARIABLE, None)  # The last file's compiler may be this one's too.
        try:
            return read_nests("ctcc", words)
        except CtccError as error:
            observer.note(f"Passed over a compile in {folder}: {str(error).splitlines()[0]}")
    return None


def _search_file(nests: FileNests, account: RoundAccount, quiet: Quiet, observer: Observer) -> None:
    findings, settled = account.findings, set[int]()
    for index, (_, outcome) in enumerate(nests.nests):
        if index in settled or nests.has_winner(index):
            settled.update(nests.inside(index) if outcome.optimised else ())
            continue
        finding = nests.search(index, Budget(account.approval.limits.trials), 1, quiet.run)
        finding.keep()
        settled.update(finding.settles)
        result = finding.result
        observer.note(f"{result.file}:{result.line}: {result.schedule or result.reason}")
        findings.trials += result.trials
        findings.faster_nests += bool(result.schedule)
        findings.nest_winners += (finding.winner_file,) * bool(finding.searched)
        account.save()
