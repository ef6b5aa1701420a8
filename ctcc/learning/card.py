"""The model card: what a model was trained on, how it scored, and its limits."""

from ctcc.learning.evaluation import FOLDS, METHODS, MIN_PROGRAMS, Evaluation
from ctcc.learning.examples import TrainingData
from ctcc.learning.model import Model
from ctcc.toolchains.knobs import is_safe_unchecked

CARD_FILE = "MODEL_CARD.md"

_CARD = """\
# Model card

Written by `ctcc-train` with the `model.json` beside it; do not edit. For each compiler family, extra trees
predict what each portfolio entry gains over that compiler's own `-O2`, from the program's features and the
hardware's properties.

## Training data

{sources}

| Compilers | Programs | Examples | Best fixed entry |
|---|---|---|---|
{families}

An example is one version of a program, with one workload, machine and compiler.

## On programs it never saw

Cross-validation in up to {folds} folds, with all sizes and precisions of a program in one fold. Every method
chooses among the entries that are safe without running the program; where the model abstains, it takes the
best fixed entry. Speed-ups are geometric means over programs.

{scores}

## Limits

- {machines}
- The best entry for each program is chosen and scored on the same timings, so noise flatters it.
- The figures hold for programs like those measured. With so few, a difference of a few percent between
  methods may be chance.
"""


def describe_sources(data: TrainingData) -> str:
    counts = data.counts
    return (
        f"Shipped: {counts['shipped_records']} records of {counts['shipped_programs']} programs. "
        f"Local and imported: {counts['local_records']} records of {counts['local_programs']} programs."
    )


def score_tables(evaluations: dict[str, Evaluation]) -> str:
    tables = []
    for family, evaluation in evaluations.items():
        lines = [
            f"{family}: {evaluation.programs} programs, {evaluation.examples} examples "
            f"({evaluation.left_out} more left out, as a chosen entry was not measured). "
            f"The model abstained on {evaluation.abstained:.0%}.",
            "",
            f"| {'Choice':27} | Speed-up | More than 5% slower |",
            f"|{'-' * 29}|---------:|--------------------:|",
        ]
        for method, score in evaluation.scores.items():
            lines.append(f"| {METHODS[method]:27} | {score.speedup:7.3f}× | {score.slower:19.0%} |")
        tables.append("\n".join(lines))
    return "\n\n".join(tables) or f"Not evaluated: that takes {MIN_PROGRAMS} well-measured programs."


def model_card(data: TrainingData, model: Model, evaluations: dict[str, Evaluation]) -> str:
    families = []
    for family, examples in data.by_family().items():
        compilers = ", ".join(sorted({example.compiler for example in examples}))
        programs = len({example.experiment.program for example in examples})
        fixed = model.fixed_choice(family, is_safe_unchecked) or {}
        knobs = " ".join(f"`{name}={value}`" for name, value in fixed.items()) or "none is safe enough"
        families.append(f"| {compilers} | {programs} | {len(examples)} | {knobs} |")
    keys = sorted({example.experiment.hardware.key for example in data.examples})
    machines = (
        f"Every measurement comes from one kind of machine (`{keys[0]}`), so the model has learnt nothing\n"
        "  about hardware, and these figures say nothing of other machines."
        if len(keys) == 1
        else f"The data comes from {len(keys)} kinds of machine. Only programs were held out, not machines."
    )
    return _CARD.format(
        sources=describe_sources(data),
        families="\n".join(families),
        folds=FOLDS,
        scores=score_tables(evaluations),
        machines=machines,
    )
