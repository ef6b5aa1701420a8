"""Build and test real programs with plain gcc and with CC=ctcc, and compare the two.

Finished builds are kept, so an interrupted run carries on where it stopped. The exit status is 1 if ctcc
fails where gcc passes, if any output differs, or if gcc's own build failed and left nothing to compare.
"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.real_programs.building import SIDES, Outcome, build_and_test, saved_outcome
from benchmarks.real_programs.recipes import RECIPES
from benchmarks.real_programs.workspace import argument_parser, build_folder, print_table

HEADINGS = ("Program", "Version", "Tests", "gcc", "ctcc", "Workload output", "Tuned", "Passed through")


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--redo", choices=SIDES, action="append", default=[], help="build this side again")
    parser.add_argument("--only", choices=SIDES, help="build just this side")
    options = parser.parse_args()

    results: dict[str, dict[str, Outcome]] = {program: {} for program in options.programs}
    for program, outcomes in results.items():
        for side in SIDES:
            outcome = saved_outcome(program, side, options.work)
            if options.only in (None, side) and (outcome is None or side in options.redo):
                outcome = _build(program, side, options.work)
            if outcome:
                outcomes[side] = outcome

    print_table(HEADINGS, [_row(program, outcomes) for program, outcomes in results.items()])
    _print_reasons([outcomes["ctcc"] for outcomes in results.values() if "ctcc" in outcomes])
    compared = {program: both for program, both in results.items() if len(both) == len(SIDES)}
    differing = [program for program, both in compared.items() if not _agree(both["gcc"], both["ctcc"])]
    print(f"{len(compared) - len(differing)} of {len(compared)} compared programs behave as with gcc.")
    if differing:
        print(f"Not so: {', '.join(differing)}.")
    return 1 if differing else 0


def _build(program: str, side: str, work: Path) -> Outcome:
    print(f"{program} with {side}: logs in {build_folder(work, program, side)}", file=sys.stderr)
    return build_and_test(program, side, work)


def _agree(plain: Outcome, wrapped: Outcome) -> bool:
    return (
        not {"configure", "build", "workload"}.intersection(plain.failed_steps)
        and set(wrapped.failed_steps) <= set(plain.failed_steps)
        and (wrapped.verdicts, wrapped.output_digest) == (plain.verdicts, plain.output_digest)
    )


def _row(program: str, outcomes: dict[str, Outcome]) -> list[object]:
    plain, wrapped = outcomes.get("gcc"), outcomes.get("ctcc")
    counts = dict(wrapped.compiles["by_source"]) if wrapped else {}
    passed_through = counts.pop("pass-through", 0)
    return [
        program,
        next(iter(outcomes.values())).package_version,
        RECIPES[program].tests_are,
        _result(plain),
        _result(wrapped),
        _output_comparison(plain, wrapped),
        ", ".join(f"{count} {source}" for source, count in counts.items() if count) or "–",
        passed_through or "–",
    ]


def _result(outcome: Outcome | None) -> str:
    if outcome is None:
        return "not run"
    result = f"**{' and '.join(outcome.failed_steps)} failed**" if outcome.failed_steps else "pass"
    return f"{result} ({len(outcome.verdicts)} tests)" if outcome.verdicts else result


def _output_comparison(plain: Outcome | None, wrapped: Outcome | None) -> str:
    if not (plain and wrapped and plain.output_digest):
        return "–"
    return "same" if plain.output_digest == wrapped.output_digest else "**differs**"


def _print_reasons(outcomes: list[Outcome]) -> None:
    reasons = sum((Counter(outcome.compiles["by_reason"]) for outcome in outcomes), Counter[str]())
    if reasons:
        print_table(("Reason", "Calls"), reasons.most_common())


if __name__ == "__main__":
    sys.exit(main())
