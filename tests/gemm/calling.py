"""Calling a built library from numpy, through a program, so that an emulated one is called alike."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ctcc.toolchains.compiler import identify
from ctcc.tuners.gemm.builder import FOLDER, Builder
from ctcc.tuning.processes import Processes

HERE = Path(__file__).parent
ROW_MAJOR, COLUMN_MAJOR, PLAIN, TRANSPOSED, CONJUGATE, PLAIN_CONJUGATE = 101, 102, 111, 112, 113, 114
GEMM, LU, STRASSEN = range(3)
DTYPES = (np.float64, np.float32)
GAP = 777.0


def stored(matrix, by_rows=False, gap=0):
    """Its memory, with `gap` elements between lines and none after the last, and its leading dimension."""
    lines = matrix if by_rows else matrix.T
    ld = max(1, lines.shape[1] + gap)
    memory = np.full((len(lines), ld), GAP, matrix.dtype)
    memory[:, : lines.shape[1]] = lines
    return memory.ravel()[: max(0, memory.size - ld + lines.shape[1])], ld


def restored(memory, shape, ld, by_rows=False):
    """The matrix, having checked that the gaps are untouched."""
    count, length = shape if by_rows else shape[::-1]
    lines = np.concatenate([memory, np.full(count * ld - memory.size, GAP, memory.dtype)]).reshape(count, ld)
    assert (lines[:, length:] == GAP).all()
    return lines[:, :length] if by_rows else lines[:, :length].T


@dataclass
class Call:
    """C = alpha A B + beta C; or, for LU, C is factored and B takes the pivots."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    alpha: float = 1.0
    beta: float = 0.0
    routine: int = GEMM
    layout: int = COLUMN_MAJOR
    transposes: tuple = (PLAIN, PLAIN)
    gaps: tuple = (0, 0, 0)
    wrong: dict = field(default_factory=dict)  # arguments to pass in place of the right ones

    def memories(self):
        turned = (*(each in (TRANSPOSED, CONJUGATE) for each in self.transposes), False)
        ways = [is_turned != (self.layout == ROW_MAJOR) for is_turned in turned]
        return list(map(stored, (self.a, self.b, self.c), ways, self.gaps))

    def encode(self):
        (a, lda), (b, ldb), (c, ldc) = self.memories()
        (m, n), (trans_a, trans_b) = self.c.shape, self.transposes
        named = {"layout": self.layout, "trans_a": trans_a, "trans_b": trans_b, "m": m, "n": n}
        named |= {
            "k": self.a.shape[1],
            "alpha": self.alpha,
            "lda": lda,
            "ldb": ldb,
            "beta": self.beta,
            "ldc": ldc,
        }
        header = [self.routine, c.itemsize, *(named | self.wrong).values(), a.nbytes, b.nbytes, c.nbytes]
        return b"".join(each.tobytes() for each in (np.array(header, float), a, b, c))

    def __str__(self):
        return (
            f"{self.c.dtype} {self.c.shape} k={self.a.shape[1]} {self.layout} {self.transposes} {self.gaps}"
        )


def product(rng, dtype, m, n, k, **options):
    a, b, c = (rng.uniform(-1, 1, shape).astype(dtype) for shape in ((m, k), (k, n), (m, n)))
    call = Call(a, b, c, **options)
    if not call.beta:
        c.fill(np.nan)
    if not call.alpha:
        a.fill(np.nan), b.fill(np.nan)
    return call


def random_product(rng, dtype, m, n, k):
    return product(
        *(rng, dtype, m, n, k),
        alpha=rng.choice([1, 1, -1, 0.375, 0]),
        beta=rng.choice([0, 0, 1, -2.5]),
        layout=rng.choice([ROW_MAJOR, COLUMN_MAJOR]),
        transposes=tuple(rng.choice([PLAIN, PLAIN_CONJUGATE, TRANSPOSED, CONJUGATE], 2)),
        gaps=tuple(rng.choice([0, 0, 1, 5], 3)),
    )


def assert_within_bound(call, result):
    """numpy's own double product has the same bound, half of the stated one at most."""
    a, b, c = (np.nan_to_num(each).astype(float) for each in (call.a, call.b, call.c))
    scale = abs(call.alpha) * (abs(a) @ abs(b)) + abs(call.beta * c)
    bound = (a.shape[1] + 2) * np.finfo(result.dtype).eps * scale
    assert (abs(result - (call.alpha * (a @ b) + call.beta * c)) <= bound).all(), str(call)


class Caller:
    def __init__(self, table, folder, compiler="cc", emulator=()):
        self.library = Builder(Processes(), identify([compiler])).library(table).resolve()
        self.command = [*emulator, folder / "calls"]
        words = [HERE / "calls.c", f"-I{FOLDER}", self.library, f"-Wl,-rpath,{self.library.parent}"]
        subprocess.run([compiler, *words, "-o", folder / "calls"], check=True)

    def __call__(self, calls, **options):
        """For each call: its status, B's memory, and C."""
        given = b"".join(call.encode() for call in calls)
        ran = subprocess.run(self.command, input=given, capture_output=True, timeout=200, **options)
        assert ran.returncode == 0, ran.stderr
        self.errors, at, results = ran.stderr.decode(), 0, []
        for call in calls:
            _, (b, _), (c, ldc) = call.memories()
            parts = []
            for like in (np.zeros(1, np.int32), b, c):
                parts.append(np.frombuffer(ran.stdout, like.dtype, like.size, at))
                at += like.nbytes
            results.append(
                (parts[0][0], parts[1], restored(parts[2], call.c.shape, ldc, call.layout == ROW_MAJOR))
            )
        return results

    def check_products(self, calls, **options):
        for call, (status, _, result) in zip(calls, self(calls, **options), strict=True):
            assert status == 0
            assert_within_bound(call, result)
