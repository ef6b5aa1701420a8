"""Seeded inputs for the workloads, the same for every build."""

import itertools
import math
import random
import string
import struct
import wave
from pathlib import Path


def generated_inputs(work: Path) -> Path:
    folder = work / "inputs"
    if not folder.exists():
        partial = work / "inputs.partial"
        partial.mkdir(parents=True, exist_ok=True)
        rng = random.Random(1)
        (partial / "words.txt").write_text(prose(rng))
        (partial / "planted.cnf").write_text(dimacs(_planted_clauses(rng)))
        (partial / "pigeons.cnf").write_text(dimacs(_pigeon_clauses()))
        _write_tones(partial / "tones.wav", rng)
        _write_genome_and_reads(partial, rng)
        (partial / "noise.f32").write_bytes(struct.pack("24000f", *(rng.random() for _ in range(24_000))))
        partial.rename(folder)
    return folder


def prose(rng: random.Random) -> str:
    """About 2 MB of words with Zipf's frequencies, which compresses as prose does."""
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(5000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    return "".join(" ".join(rng.choices(vocabulary, cum_weights=weights, k=10)) + "\n" for _ in range(30_000))


def _planted_clauses(rng: random.Random, variables: int = 220) -> list[list[int]]:
    """Random 3-SAT near the hardest density, keeping only clauses that one hidden assignment satisfies."""
    hidden = {rng.choice((number, -number)) for number in range(1, variables + 1)}
    clauses: list[list[int]] = []
    while len(clauses) < 4.26 * variables:
        clause = [rng.choice((number, -number)) for number in rng.sample(range(1, variables + 1), 3)]
        if hidden.intersection(clause):
            clauses.append(clause)
    return clauses


def _pigeon_clauses(holes: int = 7) -> list[list[int]]:
    """One pigeon more than there are holes: unsatisfiable."""
    pigeons = [[pigeon * holes + hole + 1 for hole in range(holes)] for pigeon in range(holes + 1)]
    pairs = itertools.combinations(pigeons, 2)
    return pigeons + [[-one[hole], -other[hole]] for one, other in pairs for hole in range(holes)]


def dimacs(clauses: list[list[int]]) -> str:
    variables = max(abs(literal) for clause in clauses for literal in clause)
    lines = [" ".join(map(str, [*clause, 0])) for clause in clauses]
    return "\n".join([f"p cnf {variables} {len(clauses)}", *lines, ""])


def _write_tones(path: Path, rng: random.Random, rate: int = 44_100, seconds: int = 5) -> None:
    times = (frame / rate for frame in range(seconds * rate))
    samples = [
        round(9000 * math.sin(2 * math.pi * pitch * time * (1 + time / 8)) + rng.gauss(0, 200))
        for time in times
        for pitch in (330, 495)
    ]
    with wave.open(str(path), "wb") as sound:
        sound.setparams((2, 2, rate, 0, "NONE", ""))
        sound.writeframes(struct.pack(f"={len(samples)}h", *samples))


def _write_genome_and_reads(folder: Path, rng: random.Random, read_length: int = 2000) -> None:
    genome = "".join(rng.choices("ACGT", k=200_000))
    (folder / "genome.fa").write_text(f">genome\n{genome}\n")
    with (folder / "reads.fa").open("w") as reads:
        for number in range(100):
            start = rng.randrange(len(genome) - read_length)
            bases = (
                base if rng.random() > 0.08 else "".join(rng.choices("ACGT", k=rng.randrange(3)))
                for base in genome[start : start + read_length]
            )
            reads.write(f">read{number}\n{''.join(bases)}\n")
