"""The exported MPI model: for each library, and each well-measured machine, a few rules over a reduct."""

import math
import os
from collections.abc import Callable, Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ctcc.errors import CtccError
from ctcc.learning.model_files import paths_of
from ctcc.store.record import Name, Words

MODEL_FILE = "mpi-model.json"
MODEL_VERSION = 1
ATTRIBUTE_VERSION = 1
MAX_BYTES = 16 << 20
_SMALL_EAGER_LIMITS, _SMALL_BYTES = ("8K", "16K", "32K"), 32 << 10
_FEW_LARGE_SHARE = 0.05

Speedup = Annotated[float, Meta(gt=0, le=1e9)]


class MeasuredSettings(Struct, frozen=True):
    """Settings, and how they did on the training runs that a rule covers."""

    settings: Words
    speedup: Speedup
    worst: Speedup


class Rule(Struct, frozen=True):
    """It covers runs that are above each of `above` and at most each of `at_most`."""

    above: dict[Name, float]
    at_most: dict[Name, float]
    runs: int
    programs: int
    choices: list[MeasuredSettings]  # the best first; none if nothing is safely ahead of the defaults

    @property
    def text(self) -> str:
        return (
            " and ".join(
                "".join([f"{self.above[name]:g} < " if name in self.above else "", name])
                + (f" <= {self.at_most[name]:g}" if name in self.at_most else "")
                for name in {**self.above, **self.at_most}
            )
            or "always"
        )

    def covers(self, attributes: Mapping[str, float]) -> bool:
        return all(attributes.get(name, -math.inf) > bound for name, bound in self.above.items()) and all(
            attributes.get(name, -math.inf) <= bound for name, bound in self.at_most.items()
        )

    def best(self, allow: Callable[[dict[str, str]], bool]) -> MeasuredSettings | None:
        return next((choice for choice in self.choices if allow(choice.settings)), None)


class LibraryModel(Struct, frozen=True):
    runs: int
    programs: int
    most_ranks: int
    most_nodes: int
    oversubscribed: bool  # whether any run had more ranks than CPUs
    bins: int
    attributes: list[Name]  # those that varied
    reduct: list[Name]
    core: list[Name]
    dependency: float
    rules: list[Rule]

    def unfamiliar(self, attributes: Mapping[str, float]) -> str | None:
        """Messages take another path across nodes, and wait for the scheduler where ranks share a CPU."""
        if attributes["nodes"] > 1 and self.most_nodes == 1:
            return "all its measurements are from one node"
        if attributes["ranks_per_cpu"] > 1 and not self.oversubscribed:
            return "none of its measurements had more ranks than CPUs"
        return None

    def rule_for(self, attributes: Mapping[str, float]) -> Rule | None:
        return next((rule for rule in self.rules if rule.covers(attributes)), None)


class MpiModel(Struct, frozen=True, kw_only=True):
    format: Literal["ctcc-mpi-model"] = "ctcc-mpi-model"
    version: int = MODEL_VERSION
    attribute_version: int = ATTRIBUTE_VERSION
    libraries: dict[str, LibraryModel]  # by a library's name, or by `on_machine`


def may_predict(settings: Mapping[str, str], attributes: Mapping[str, float]) -> bool:
    """Large messages keep their single copy, unless a search has measured the job.

    Two copies through shared memory often gain. But between cores that share no cache they take three times
    as long for a buffer that the sender has left alone, and no attribute shows either condition.
    """
    if attributes["typical_bytes"] > _SMALL_BYTES:
        return settings.keys().isdisjoint(("eager_limit", "single_copy", "fragment"))
    copies_large = "single_copy" in settings or settings.get("eager_limit", "8K") not in _SMALL_EAGER_LIMITS
    return not copies_large or attributes["large_share"] < _FEW_LARGE_SHARE


def on_machine(library: str, properties: Mapping[str, float]) -> str:
    cores, *caches = (f"{properties.get(name, 0):.0f}" for name in ("cores", "l1_kib", "l2_kib", "l3_kib"))
    return f"{library} on {cores} cores with {'/'.join(caches)} KiB caches"


class _ModelVersions(Struct):
    version: int
    attribute_version: int


def load_mpi_model(frozen: bool, warn: Callable[[str], None]) -> MpiModel:
    """The local model if there is a sound one, else the shipped one."""
    local, shipped = paths_of(MODEL_FILE)
    if not frozen and os.path.exists(local):
        try:
            return read_mpi_model(local)
        except CtccError as error:
            warn(f"{error} Run ctcc-train to replace it.")
    return read_mpi_model(shipped)


def read_mpi_model(path: str) -> MpiModel:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES)
        versions = msgspec.json.decode(content, type=_ModelVersions)
        if (versions.version, versions.attribute_version) != (MODEL_VERSION, ATTRIBUTE_VERSION):
            raise CtccError(f"Ignored the model {path}, which another version of ctcc wrote.")
        return msgspec.json.decode(content, type=MpiModel)
    except (OSError, msgspec.DecodeError) as error:
        raise CtccError(f"Ignored the model {path}, which cannot be read ({error}).") from error
