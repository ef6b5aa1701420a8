"""`ctcc report`."""

import time
from pathlib import Path
from typing import Annotated

from ctcc.cli.options import AsJson, valued
from ctcc.cli.output import prepare_to_write, print_json
from ctcc.errors import CtccError
from ctcc.report.terminal import describe_gain, describe_search
from ctcc.saving import save_text
from ctcc.searching.destinations import named_in_shell
from ctcc.searching.summary import saved_searches

_NONE_YET = "No search has been run yet. Start one with: ctcc --explore 20 prog.c"


def report(
    html: Annotated[Path | None, valued("FILE", "Write the latest search's report.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the latest search in full, and list the earlier ones."""
    searches = saved_searches()
    if html:
        from ctcc.report.html import render_report

        if not searches:
            raise CtccError(_NONE_YET)
        latest = searches[0]
        # Its paths may start from another folder, in which case they name nothing here.
        inputs = [*latest["sources"], *named_in_shell(latest["workloads"])]
        prepare_to_write([html], inputs)
        save_text(html, render_report(latest))
    if as_json:
        print_json({"searches": searches})
        return
    print(describe_search(searches[0]) if searches else _NONE_YET)
    if len(searches) > 1:
        print("\nEarlier searches:")
    for search in searches[1:]:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(search["finished_at"]))
        gain = describe_gain(search["speedup"], search["interval"]) if search["confirmed"] else "no gain"
        print(f"  {when}  {' '.join(search['sources'])}: {gain}")
