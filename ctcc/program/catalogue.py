"""The definition of each feature, from features/catalogue.toml."""

import sys
from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.locations import shipped_folder
from ctcc.program.source import FEATURE_VERSION

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


@dataclass(frozen=True)
class Catalogue:
    """`unit` and `loop` map a feature's name to its definition."""

    version: int
    unit: dict[str, str]
    loop: dict[str, str]


def load_catalogue() -> Catalogue:
    path = f"{shipped_folder('features')}/catalogue.toml"
    with open(path, "rb") as file:
        tables = tomllib.load(file)
    if tables["version"] != FEATURE_VERSION:
        raise CtccError(
            f"{path} is version {tables['version']}, but this ctcc reads version {FEATURE_VERSION}; "
            "reinstall ctcc"
        )
    summarised = tables["summarised_loop"]
    hot = {f"hot_{name}": f"Weighted mean over innermost loops. {text}" for name, text in summarised.items()}
    return Catalogue(tables["version"], tables["unit"] | hot, summarised | tables["loop"])
