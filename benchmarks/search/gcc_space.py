"""The gcc options that OpenTuner may vary: those that can help and that keep every value."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from benchmarks.search.workspace import Saved, load, save

DEFAULT = "default"
CHOICES = {
    "-O": ("2", "3"),
    "-march=": (DEFAULT, "native"),
    "-fvect-cost-model=": (DEFAULT, "unlimited", "dynamic", "cheap"),
} | ({"-mprefer-vector-width=": (DEFAULT, "128", "256", "512")} if os.uname().machine == "x86_64" else {})

# Each range has gcc's own value well inside it.
PARAMETERS = {
    "max-unroll-times": (2, 32),
    "max-unrolled-insns": (50, 1600),
    "max-average-unrolled-insns": (20, 640),
    "max-completely-peel-times": (4, 64),
    "max-completely-peeled-insns": (50, 1600),
    "max-unswitch-insns": (12, 400),
    "max-inline-insns-auto": (8, 240),
    "max-inline-insns-single": (20, 800),
    "early-inlining-insns": (2, 64),
    "inline-unit-growth": (10, 320),
    "large-function-growth": (25, 800),
    "vect-max-version-for-alias-checks": (2, 64),
    "unroll-jam-max-unroll": (2, 16),
    "loop-block-tile-size": (8, 256),
    "prefetch-latency": (50, 800),
}

_CHANGES_MEANING = (
    "math|signed-zeros|signaling-nans|^cx-|float-store|fp-int|single-precision|variable-expansion|data-races"
    "|finite-loops|pack-struct|short-|struct-return|exceptions|rtti|nothrow|threadsafe|strict-enums|volatile"
    "|wrapv|trapv|unwind-tables|parallelize|dangerous"
)
# These would only waste its trials.
_NOT_OPTIMISATIONS = (
    "harden|stack-protector|stack-clash|var-tracking|opt-info|optimization-record|live-patching|keep-gc"
    "|^profile-|branch-probabilities|^vpt|fold-simple-inlines"
)


class Switches(Saved):
    names: list[str]


def usable_switches(work: Path) -> list[str]:
    """The NAME of each -fNAME that gcc takes both on and off. Probed once, in no search's time."""
    if saved := load(work / "gcc-switches.json", Switches):
        return saved.names
    listing = subprocess.check_output(["gcc", "--help=optimizers"], text=True)
    listed = [*re.findall(r"^  -f([\w-]+)\s", listing, re.MULTILINE), "lto"]
    names = [
        name
        for name in dict.fromkeys(listed)
        if not re.search(f"{_CHANGES_MEANING}|{_NOT_OPTIMISATIONS}", name) and _compiles(name)
    ]
    save(work / "gcc-switches.json", Switches(names))
    return names


def spell(configuration: Mapping[str, str | int]) -> list[str]:
    flags = ["-ffp-contract=off"]
    for name, value in configuration.items():
        if value == DEFAULT:
            continue
        if name in CHOICES:
            flags.append(f"{name}{value}")
        elif name in PARAMETERS:
            flags.append(f"--param={name}={value}")
        else:
            flags.append(f"-f{name}" if value == "on" else f"-fno-{name}")
    return flags


def _compiles(name: str) -> bool:
    argv = ["gcc", "-O2", f"-fno-{name}", f"-f{name}", "-S", "-xc", "-", "-o", "-"]
    done = subprocess.run(argv, input=b"int main(void) { return 0; }", capture_output=True, check=False)
    return not done.returncode and not done.stderr
