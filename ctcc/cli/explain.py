"""`ctcc --explain`."""

import shlex
from dataclasses import asdict

import typer

from ctcc.cli.options import AsJson, CompilerArguments, print_json
from ctcc.driver.command import resolve
from ctcc.driver.compile import plan_for
from ctcc.driver.plan import Plan
from ctcc.report.terminal import describe_settings
from ctcc.tuners.advice import advise


def explain(context: typer.Context, arguments: CompilerArguments, as_json: AsJson = False) -> None:
    """As `ctcc --explain ARGS`: build nothing; say what would run and why, and advise on the source."""
    command = resolve(context.obj, arguments)
    invocation, plan = plan_for(command)
    words = [*command.prefix, *invocation.with_added(plan.added)]
    directives = [
        {"file": file, "line": line, "directive": directive}
        for places in plan.directives.values()
        for (file, line, _), lines in places.items()
        for directive in lines
    ]
    advice = advise(command, invocation, plan)
    if as_json:
        drivers = [
            {"feature": name, "value": value, "effect": effect} for name, value, effect in plan.drivers
        ]
        facts = {
            name: vars(plan)[name]
            for name in ("added", "source", "reason", "reason_name", "settings", "notes")
        }
        lists = {"drivers": drivers, "directives": directives, "advice": list(map(asdict, advice))}
        print_json({"command": words, **facts, **lists})
        return
    rows = [("Command", shlex.join(words)), *_rows(plan)]
    rows += [("Directive", f"{each['file']}:{each['line']}: {each['directive']}") for each in directives]
    rows += [("Advice", f"{each.file}:{each.line}: {each.text}") for each in advice]
    for label, text in rows:
        print(f"{label:<10}{text}")


def _rows(plan: Plan) -> list[tuple[str, str]]:
    flags = [word for word in plan.added if not word.startswith(("-U", "-D"))]
    hidden = len(plan.added) - len(flags)
    restorers = (
        f", and {hidden} -U and -D options that keep the predefined macros as they were" if hidden else ""
    )
    rows = [
        ("Added", (shlex.join(flags) or "nothing") + restorers),
        ("Source", plan.source + (f" ({plan.reason_name})" if plan.reason_name else "")),
        ("Reason", plan.reason),
    ]
    rows += [("Knobs", describe_settings(plan.settings))] if plan.settings else []
    rows += [
        ("Feature", f"{name} = {value:.3g} moved the predicted speed-up by {effect - 1:+.1%}")
        for name, value, effect in plan.drivers
    ]
    return rows + [("Note", note) for note in plan.notes]
