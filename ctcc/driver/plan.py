"""What ctcc has decided to do with a command."""

from __future__ import annotations

from ctcc.toolchains.reasons import MEANINGS, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ctcc.driver.watched import Search
    from ctcc.program.real_text import Insertion
    from ctcc.toolchains.invocation import Invocation
    from ctcc.toolchains.knobs import Settings

    Place = tuple[str, int, int]  # a loop's file, its line, and which loop on that line it is
    Directives = dict[Place, list[str]]

    class Edit(TypedDict):
        digest: str  # of the file's real content
        insertions: list[tuple[int, bytes]]

    class Edits(TypedDict):
        files: dict[str, Edit]
        included: list[str]  # every file of the user's that the compiler reads

    class NestRow(TypedDict):
        key: Place
        file: str
        line: int
        last_line: int
        function: str
        instance: str | None  # a template's class and arguments
        schedule: str | None
        reason: str | None
        gain: float | None
        measured: bool  # by a search of the nest alone

    class Rewrite(TypedDict):
        rows: list[NestRow]
        insertions: dict[str, list[Insertion]]  # by file
        defers_numbers: bool  # the comparison of constants is left to the compile


PASS_THROUGH, LOCK = "pass-through", "lock"
# The `nests` of a plain compile with -flto.
AT_LINK = "at-link"
# The folder of the search whose trial this build is, and what the trial is for.
TRIAL_VARIABLE, PURPOSE_VARIABLE = "CTCC_TRIAL", "CTCC_TRIAL_PURPOSE"
SETTING_VARIABLES = (
    *("CTCC_TARGET", "CTCC_FROZEN", "CTCC_MATH", "CTCC_LOOPS"),
    *("SOURCE_DATE_EPOCH", "XDG_DATA_HOME"),
)


class Plan:
    """Plain values only, so that `vars(plan)` can be cached."""

    def __init__(self, source: str, reason: str) -> None:
        self.source = source
        self.reason = reason
        self.reason_name: str | None = None
        self.family = ""
        self.added: list[str] = []
        # Under a lock: what to add if `added` fails, so that the result still suits the other objects.
        self.fallback: list[str] = []
        # In a project's trial: a digest of the compiler and of all that the command reads.
        self.identity = ""
        # In a project's trial: the Fortran modules that the command writes.
        self.modules: list[str] = []
        # Changes with anything that the plan rests on. Empty if that is not known.
        self.basis = ""
        # Where the headers were looked for.
        self.searches: list[Search] = []
        # If so, it holds for any source; or for any that passes the scan and has none of these names.
        self.has_read_no_source = False
        self.rests_on_scan = False
        self.searched_names: list[str] = []
        self.settings: Settings = {}
        # The pragmas on loops, and all that goes into the text for those and for rewritten nests.
        self.directives: Directives = {}
        self.edits: Edits | None = None
        # The edits hold only if the compiler works out the same constants with and without them.
        self.compares_numbers = False
        self.notes: list[str] = []


def unchanged(rows: list[NestRow]) -> Rewrite:
    return {"rows": rows, "insertions": {}, "defers_numbers": False}


def plain_nests(invocation: Invocation) -> Settings:
    return {"nests": AT_LINK if Reason.LINK_TIME in invocation.cautions else "on"}


def pass_through(reason: str, detail: str = "") -> Plan:
    plan = Plan(PASS_THROUGH, detail or MEANINGS[reason])
    plan.reason_name = reason
    return plan
