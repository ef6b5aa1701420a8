"""`ctcc --explain`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import typer

from ctcc.cli.options import AsJson, CompilerArguments
from ctcc.cli.output import print_json
from ctcc.driver.command import resolve
from ctcc.driver.compile import plan_for
from ctcc.driver.plan import Plan
from ctcc.report.terminal import describe_settings
from ctcc.tuners.advice import advise, job_to_explain, nests_of

if TYPE_CHECKING:
    from ctcc.driver.plan import NestRow


def explain(context: typer.Context, arguments: CompilerArguments, as_json: AsJson = False) -> None:
    """As `ctcc --explain ARGS`: build nothing; say what would run, and what becomes of each nest."""
    command = resolve(context.obj, arguments)
    invocation, plan = plan_for(command)
    words = [*command.prefix, *invocation.with_added(plan.added)]
    directives = [
        {"file": file, "line": line, "directive": directive}
        for (file, line, _), lines in plan.directives.items()
        for directive in lines
    ]
    job = job_to_explain(command, invocation, plan)
    nests, advice = (nests_of(job, plan), advise(job, plan)) if job else ([], [])
    if as_json:
        facts = {
            name: vars(plan)[name]
            for name in ("added", "source", "reason", "reason_name", "settings", "notes")
        }
        listed = [{name: value for name, value in each.items() if name != "key"} for each in nests]
        lists = {"nests": listed, "directives": directives, "advice": advice}
        print_json({"command": words, **facts, **lists})
        return
    rows = [("Command", shlex.join(words)), *_rows(plan), *map(_nest_row, nests)]
    rows += [("Directive", f"{each['file']}:{each['line']}: {each['directive']}") for each in directives]
    rows += [("Advice", f"{each.file}:{each.line}: {each.text}") for each in advice]
    for label, text in rows:
        print(f"{label:<10}{text}")


def _rows(plan: Plan) -> list[tuple[str, str]]:
    rows = [
        ("Added", shlex.join(plan.added) or "nothing"),
        ("Source", plan.source + (f" ({plan.reason_name})" if plan.reason_name else "")),
        ("Reason", plan.reason),
    ]
    rows += [("Knobs", describe_settings(plan.settings))] if plan.settings else []
    return rows + [("Note", note) for note in plan.notes]


def _nest_row(nest: NestRow) -> tuple[str, str]:
    place = f"{nest['file']}:{nest['line']}" + (f" in {nest['function']}()" if nest["function"] else "")
    place += f" for <{nest['instance']}>" if nest["instance"] else ""
    if nest["schedule"]:
        source = "Measured" if nest["measured"] else "Predicted"
        return (
            "Nest",
            f"{place}: {nest['schedule']}. {source}: {nest['gain']}× for this nest, over your flags",
        )
    return "Left", f"{place}: {nest['reason']}"
