"""The MPI model's card."""

from ctcc.learning.mpi_evaluation import Score
from ctcc.learning.mpi_model import LibraryModel, MpiModel

CARD_FILE = "mpi-card.md"

Scores = dict[str, dict[str, Score]]


def describe_library(name: str, model: LibraryModel) -> str:
    return (
        f"{name}: {model.runs} runs of {model.programs} programs, on at most {model.most_ranks} ranks and "
        f"{model.most_nodes} node{'s' * (model.most_nodes > 1)}"
    )


def score_table(scores: Scores) -> str:
    rows = [
        f"| {library} | {method} | {score.speedup:.2f}× | {score.worst:.2f}× | {score.losses} |"
        for library, methods in scores.items()
        for method, score in methods.items()
    ]
    return "\n".join(
        ["| Library | Method | Speed-up | Worst | Over 3% slower |", "|---|---|---|---|---|", *rows]
    )


def mpi_card(model: MpiModel, scores: Scores) -> str:
    parts = [
        "# The MPI model",
        "`ctcc-train --output` writes this page. [MPI](../docs/mpi.md) describes the method.",
    ]
    if scores:
        parts += ["Each program left out in turn, over the library's defaults:", score_table(scores)]
    for name, library in model.libraries.items():
        rows = [
            f"| {rule.text} | {rule.runs} | "
            + (
                " ".join(f"{knob}={value}" for knob, value in best.settings.items())
                + f" | {best.speedup:.2f}× | {best.worst:.2f}× |"
                if (best := rule.best(bool))
                else "the defaults | | |"
            )
            for rule in library.rules
        ]
        parts += [
            f"## {name}",
            f"{describe_library(name, library)}. Of {len(library.attributes)} varying attributes, each in "
            f"at most {library.bins} bins, the reduct keeps {', '.join(library.reduct) or 'none'} "
            f"(dependency {library.dependency:g}). The core is {', '.join(library.core) or 'empty'}.",
            "\n".join(["| Rule | Runs | Settings | Speed-up | Worst |", "|---|---|---|---|---|", *rows]),
        ]
    return "\n\n".join(parts) + "\n"
