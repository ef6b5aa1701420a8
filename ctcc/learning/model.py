"""The trained model, which orders a search: plain JSON, checked as it is loaded."""

import math
import os
from collections.abc import Sequence
from typing import Any

from ctcc.errors import CtccError
from ctcc.learning.forest import GAIN_SCALE, Forest, quantise
from ctcc.learning.model_files import numbers, paths_of, read_model
from ctcc.program.source import FEATURE_VERSION
from ctcc.toolchains.knobs import Settings, is_known, suits_any_unit
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.toolchains.retired import retired_in, stand_in

Values = dict[str, float]

MODEL_VERSION = 2
MODEL_FILE = "model.json"
COUNTS = ("shipped_records", "shipped_programs", "local_records", "local_programs", "machines")

PLAIN: Settings = {"level": "2"}  # every gain is over this build
SLOWDOWN = -math.log(1.05)
RISK_LIMIT = 0.25  # the highest chance of such a slowdown that a single choice may carry
SLOWDOWN_COST = 0.1  # the log gain that a certain slowdown is worth avoiding, beyond its own size
REAL_GAIN = math.log(1.02)
LEAST_LEAD = math.log(1.01)  # over the fixed entry: a smaller predicted lead is mostly the training's noise
STRANGE_SHARE = 0.15  # abstain when more of the features than this lie outside the training range
SAME_CODE = 8  # mean distance on the feature grid: about 3%

# Machines are alike when each of these properties differs by no more than its factor.
ALIKE_WITHIN = {"is_x86_64": 1, "is_aarch64": 1, "vector_bits": 1, "l1_kib": 2, "l2_kib": 2, "l3_kib": 4}
# On a machine unlike any in training: the share of the usual trust in the trees, and of the usual risk.
CAUTION = 0.5


class _FamilyModel:
    """A row is the quantised features, then the quantised hardware properties."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.entries: list[Settings] = data["entries"]
        if not all(is_known(name, value) for entry in self.entries for name, value in entry.items()):
            raise ValueError("it names an unknown knob")
        self.features: list[str] = data["features"]
        self.properties: list[str] = data["properties"]
        names = ["", *self.features, *self.properties]
        if type(self.entries) is not list or not "".join(names).isprintable():
            raise ValueError("its entries or feature names are malformed")
        self.entries = list(map(stand_in, self.entries))
        self.low, self.high = (numbers(data[side], len(self.features)) for side in ("low", "high"))
        self.trust = numbers([data["trust_percent"]], 1)[0] / 100
        self.forest = Forest(data["forest"], len(names) - 1, len(self.entries))
        self.machines = [numbers(machine, len(self.properties)) for machine in data["machines"]]
        self.held_out: dict[str, int] = data.get("held_out", {})  # absent with too few programs
        if not set(numbers(list(self.held_out.values()))) <= set(range(-1, len(self.entries))):
            raise ValueError("it names an entry that does not exist")
        self.remembered = [
            (
                numbers(program["features"], len(self.features)),
                numbers(program["properties"], len(self.properties)),
                dict(
                    zip(program["entries"], numbers(program["gains"], len(program["entries"])), strict=True)
                ),
            )
            for program in data["remembered"]
        ]

    def row(self, features: Values, hardware: Values) -> list[int]:
        return [quantise(features.get(name, 0.0)) for name in self.features] + [
            quantise(hardware.get(name, 0.0)) for name in self.properties
        ]

    def is_familiar(self, features: Values, row: list[int]) -> bool:
        strange = sum(
            name not in features or not low <= value <= high
            for name, value, low, high in zip(self.features, row, self.low, self.high, strict=False)
        )
        return strange <= STRANGE_SHARE * len(self.features)

    def confidence(self, row: list[int]) -> float:
        """1 on hardware like some that it was trained on."""
        ours = row[len(self.features) :]
        return (
            CAUTION if self.machines and not any(self._alike(ours, each) for each in self.machines) else 1.0
        )

    def _alike(self, ours: Sequence[int], theirs: Sequence[int]) -> bool:
        return all(
            abs(one - other) <= quantise(ALIKE_WITHIN[name] - 1) + 1
            for name, one, other in zip(self.properties, ours, theirs, strict=True)
            if name in ALIKE_WITHIN
        )

    def recall(self, row: list[int]) -> dict[int, float]:
        """Log gains measured on local code with these features, on the most similar machine that is alike."""
        features, properties = row[: len(self.features)], row[len(self.features) :]
        reach = SAME_CODE * math.sqrt(len(features))
        nearest, gains = (math.inf, math.inf), {}
        for their_features, their_properties, their_gains in self.remembered:
            distance = (math.dist(features, their_features), math.dist(properties, their_properties))
            if distance[0] <= reach and distance < nearest and self._alike(properties, their_properties):
                nearest, gains = distance, their_gains
        return {entry: gains[entry] / GAIN_SCALE for entry in range(len(self.entries)) if entry in gains}

    def estimate(
        self, nodes: list[int], measured: dict[int, float], trust: float
    ) -> tuple[list[float], list[float]]:
        """Log gains, shrunk toward each entry's mean and so toward the best fixed entry; and risks."""
        means, _ = self.forest.predict(self.forest.roots)
        gains, risks = self.forest.predict(nodes)
        gains = [mean + trust * (gain - mean) for mean, gain in zip(means, gains, strict=True)]
        for entry, gain in measured.items():
            gains[entry], risks[entry] = gain, float(gain < SLOWDOWN)
        return gains, risks

    def usable(self) -> list[int]:
        return [
            index for index, each in enumerate(self.entries) if suits_any_unit(each) and not retired_in(each)
        ]

    def fixed(self) -> int | None:
        return _best(self.usable(), *self.forest.predict(self.forest.roots))


class Model:
    def __init__(self, data: dict[str, Any]) -> None:
        if data["format"] != "ctcc-model":
            raise ValueError("it is not a ctcc model")
        if data["version"] != MODEL_VERSION or data["feature_version"] != FEATURE_VERSION:
            raise ValueError("it was written by another version of ctcc")
        counts = numbers([data["trained_on"][name] for name in COUNTS], len(COUNTS))
        self._families = {
            family: _FamilyModel(data["families"][family])
            for family in PORTFOLIO
            if family in data["families"]
        }
        self.description: dict[str, Any] = {
            **dict(zip(COUNTS, counts, strict=True)),
            "families": list(self._families),
        }

    def choose(self, family: str, features: Values, hardware_properties: Values) -> Settings | None:
        """The one entry to bet on: PLAIN if every entry looks slower or risky; None to abstain."""
        model = self._families.get(family)
        if model is None or not (usable := model.usable()):
            return None
        row = model.row(features, hardware_properties)
        if not model.is_familiar(features, row):
            return None
        leaves, measured = model.forest.leaves(row), model.recall(row)
        confidence = model.confidence(row)
        gains, risks = model.estimate(leaves, measured, model.trust * confidence)
        fixed = model.fixed()
        if confidence < 1:
            usable = [entry for entry in usable if entry == fixed or risks[entry] <= confidence * RISK_LIMIT]
        # A gain that was measured comes before any that is only predicted.
        proven = [entry for entry in usable if measured.get(entry, 0.0) > REAL_GAIN]
        favoured = [gain + LEAST_LEAD * (entry == fixed) for entry, gain in enumerate(gains)]
        best = _best(proven or usable, favoured, risks)
        return dict(PLAIN if best is None or gains[best] < -REAL_GAIN else model.entries[best])

    def fixed_choice(self, family: str) -> Settings:
        """Of the entries that suit any unit, the one that did best over all the training programs."""
        model = self._families.get(family)
        return dict(model.entries[best] if model and (best := model.fixed()) is not None else PLAIN)

    def held_out_choice(self, family: str, example: str) -> Settings | None:
        """What cross-validation chose for a training example, while its program was held out."""
        model = self._families.get(family)
        if model is None or example not in model.held_out:
            return None
        return dict([*model.entries, PLAIN][model.held_out[example]])

    def rank(
        self, family: str, features: Values, hardware_properties: Values
    ) -> list[tuple[Settings, float]]:
        """The portfolio with predicted speed-ups, best first. An entry never measured gets 1."""
        known = []
        if model := self._families.get(family):
            row = model.row(features, hardware_properties)
            familiar = model.is_familiar(features, row)
            nodes = model.forest.leaves(row) if familiar else model.forest.roots
            gains, _ = model.estimate(nodes, model.recall(row), model.trust * model.confidence(row))
            pairs = zip(model.entries, gains, strict=True)
            known = [
                (dict(entry), math.exp(min(gain, 10.0))) for entry, gain in pairs if not retired_in(entry)
            ]
        untried = [entry for entry in PORTFOLIO.get(family, ()) if not model or entry not in model.entries]
        return sorted(known + [(dict(entry), 1.0) for entry in untried], key=lambda pair: -pair[1])


def load_model(frozen: bool) -> Model:
    """The local model if there is a sound one, else the shipped one."""
    paths, problems = paths_of(MODEL_FILE, frozen), list[str]()
    for path in filter(os.path.exists, paths):
        try:
            model = read_model(Model, path)
        except (OSError, ValueError) as error:
            problems.append(f"ignored the model {path}: {error}")
        else:
            warning = f"{problems[0]}. Run ctcc-train to replace it." if problems else None
            source = "shipped" if path == paths[-1] else "local"
            model.description.update(source=source, path=path, warning=warning)
            return model
    raise CtccError(f"{'; '.join(problems) or 'there is no model'}. Run ctcc-train, or reinstall ctcc.")


def _best(entries: list[int], gains: list[float], risks: list[float]) -> int | None:
    acceptable = [entry for entry in entries if risks[entry] <= RISK_LIMIT]
    return max(acceptable, key=lambda entry: gains[entry] - SLOWDOWN_COST * risks[entry], default=None)
