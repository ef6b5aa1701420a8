"""Ten builds that an expert might try without any tuner."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean

from benchmarks.search.retiming import time_programs
from benchmarks.search.workspace import Saved, build, built_baseline, load, output_of, save
from ctcc.machine.detect import detect_hardware
from ctcc.tuners.kernels import Kernel

_NATIVE = "-O3 -march=native -ffp-contract=off"
BUILDS = {
    "gcc-O3": "gcc -O3",
    "gcc-native": f"gcc {_NATIVE}",
    "gcc-contracted": "gcc -O3 -march=native -ffp-contract=fast",
    "gcc-unroll": f"gcc {_NATIVE} -funroll-loops",
    "gcc-unroll-lto": f"gcc {_NATIVE} -funroll-loops -flto",
    "gcc-graphite": f"gcc {_NATIVE} -floop-nest-optimize -fgraphite-identity",
    "gcc-Ofast": "gcc -Ofast -march=native",
    "clang-native": f"clang-19 {_NATIVE}",
    "clang-polly": f"clang-19 {_NATIVE} -mllvm -polly",
    "clang-stripmine": f"clang-19 {_NATIVE} -mllvm -polly -mllvm -polly-vectorizer=stripmine"
    " -mllvm -polly-pattern-matching-based-opts=false",
}
USUAL_BEST = "gcc-unroll-lto"
_CHOOSING_ROUNDS = 5


class Choosing(Saved):
    """Runs that choose among the builds and score none. One that fails or changes the output is absent."""

    speedups: dict[str, float]


def fixed_folder(kernel: Kernel, work: Path) -> Path:
    return work / kernel.name / "fixed"


def try_fixed_builds(kernel: Kernel, work: Path) -> Choosing:
    folder = fixed_folder(kernel, work)
    if saved := load(folder / "result.json", Choosing):
        return saved
    baseline = built_baseline(kernel, work)
    with ThreadPoolExecutor(detect_hardware(with_gpus=False).cores) as pool:
        compiles = list(pool.map(lambda name: build(kernel, BUILDS[name], folder / name), BUILDS))
    expected = output_of(baseline)
    sound = {
        name: folder / name
        for name, done in zip(BUILDS, compiles, strict=True)
        if not done.returncode and output_of(folder / name) == expected
    }
    _, *comparisons = time_programs([baseline, *sound.values()], _CHOOSING_ROUNDS)
    result = Choosing({name: each.speedup for name, each in zip(sound, comparisons, strict=True)})
    save(folder / "result.json", result)
    return result


def mean_speedup(name: str, choosings: list[Choosing]) -> float:
    """Where the build is disqualified, its user falls back on the baseline."""
    return geometric_mean(each.speedups.get(name, 1.0) for each in choosings)


def best_on(choosings: list[Choosing]) -> str:
    return max(BUILDS, key=lambda name: mean_speedup(name, choosings))
