"""A round for a project that has no commands: searches the nests of its recent compiles."""

import os
from contextlib import suppress
from pathlib import Path

from ctcc import cache
from ctcc.driver.background import COMPILES
from ctcc.driver.command import NESTING_VARIABLE
from ctcc.errors import CtccError
from ctcc.tuners.background.quiet_runner import Quiet, RoundAccount
from ctcc.tuners.nests.explore import FileNests, read_nests
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Observer


def search_nests(account: RoundAccount, observer: Observer) -> str:
    """The latest compile first. A nest that has a winner is done, so a round resumes where it stopped."""
    before, quiet = account.findings.nests, Quiet(account)
    waiting = (each for each in (account.approval.folder / COMPILES).glob("*") if each.name.isalnum())
    stamps = {each: stamp for each in waiting if (stamp := cache.stamp(str(each)))}
    for entry in sorted(stamps, key=lambda each: -stamps[each][1]):
        quiet.wait(with_load=True)
        if nests := _nests_of(entry, observer):
            _search_file(nests, account, quiet, observer)
        # A compile in the meantime has queued the file anew.
        if cache.stamp(str(entry)) == stamps[entry]:
            entry.unlink()
    return f"new loop nests searched: {account.findings.nests - before}"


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
        findings.nests += bool(finding.searched)
        findings.faster_nests += bool(result.schedule)
        findings.nest_winners += (finding.winner_file,) * bool(finding.searched)
        account.save()
