"""Joins what the nests and the pragmas put into each file."""

from __future__ import annotations

from ctcc import cache
from ctcc.driver.nest_conditions import obstacle_to_edits
from ctcc.program.real_text import RealText

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.job import Job
    from ctcc.driver.plan import Directives, Edit, Edits
    from ctcc.program.real_text import Insertion
    from ctcc.toolchains.knobs import Settings


def gathered_edits(
    job: Job, settings: Settings, insertions: dict[str, list[Insertion]], directives: Directives
) -> Edits | None:
    """A pragma is left out where its loop comes from a macro."""
    if obstacle_to_edits(job.compiler, job.invocation, settings):
        return None
    included = sorted({path for unit in job.units for path in unit.included})
    files: dict[str, Edit] = {}
    for path in {
        *(path for path in insertions if insertions[path]),
        *(key[0] for key in directives if key[0] in included),
    }:
        with open(path, "rb") as file:
            text = RealText(file.read())
        found = (
            (text.find_keyword(key), lines) for key, lines in sorted(directives.items()) if key[0] == path
        )
        pragmas = [
            text.before(offset, map(str.encode, lines)) for offset, lines in found if offset is not None
        ]
        if own := [*insertions.get(path, []), *pragmas]:
            files[path] = {"digest": cache.digest(text.content), "insertions": own}
    return {"files": dict(sorted(files.items())), "included": included} if files else None
