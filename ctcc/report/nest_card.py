"""The card of the nest model."""

import textwrap
from typing import Any

from ctcc.learning.nest_evaluation import FOLDS, NestEvaluation
from ctcc.learning.nest_features import CHOSEN
from ctcc.learning.nest_model import RISK_LIMIT
from ctcc.report.tables import text_table

CARD_FILE = "nest-card.md"
_CARD = """\
# The model of loop nests

Written by `ctcc-train` with the `nest-model.json` beside it; do not edit. Boosted trees rank a nest's
schedules at each size, and predict the best one's gain over the user's loop and its chance of losing or of
gaining under 3%. With a chance above {risk:.0%}, the user's loop runs at that size.

## Training data

{sources}

Each schedule was timed alone, on made-up data, and gave the same results as the user's loop.

## On programs it never saw

Cross-validation in {folds} folds, with all nests of a program in one fold. Each nest and size counts once.
Only the schedules in the records can be chosen, and each size chooses for itself. The best measured one has
the luck of its timing. The model's design was chosen on these figures, which flatters it.

{scores}

## Features

The subset selectors choose them: {chosen}.

{features}

## Limits

- Kinds of machine that it has seen: {machines}. A portable build is predicted for the one with the most
  records, or for your own once you have trained it there.
- It takes each loop whose length the source does not fix to be about as long as the others.
- It has not seen real data, on which branches and indices may be more or less regular.
"""
_SOURCES = (
    "{nests:,} nests of {programs} programs and families, with {schedules:,} schedules and {timings:,} "
    "timings. {local_records} records are local."
)


def describe_sources(exported: dict[str, Any]) -> str:
    return _SOURCES.format(**exported["trained_on"])


def score_tables(scores: NestEvaluation, markdown: bool = False) -> str:
    best = scores.methods["best measured"].speedup
    methods = [
        (name, f"{each.speedup:.3f}", f"{each.speedup / best:.3f}", f"{each.slower:.1%}")
        for name, each in scores.methods.items()
    ]
    selectors = [(name, count, f"{each.speedup:.3f}") for name, (count, each) in scores.selectors.items()]
    return "\n\n".join(
        [
            text_table(
                ("Chosen by", "Over the user's loop", "Of the best", "Over 5% slower"),
                methods,
                markdown=markdown,
            ),
            text_table(
                ("Features from", "How many", "The first-ranked, over the user's loop"),
                selectors,
                markdown=markdown,
            ),
        ]
    )


def card(exported: dict[str, Any], scores: NestEvaluation | None) -> str:
    return _CARD.format(
        risk=RISK_LIMIT,
        sources=describe_sources(exported),
        folds=FOLDS,
        scores=score_tables(scores, markdown=True) if scores else "Not measured. `--evaluate` does it.",
        chosen=CHOSEN,
        features=textwrap.fill(", ".join(f"`{each}`" for each in exported["features"]), 120),
        machines=exported["trained_on"]["machines"],
    )
