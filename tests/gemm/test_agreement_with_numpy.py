"""Every instruction set's library, with a table whose small blocks send modest products down every path."""

import ctypes
import itertools
import os
import platform
import subprocess
from ctypes.util import find_library

import numpy as np
import pytest

from ctcc.machine.detect import detect_hardware, hardware_named
from ctcc.tuners.gemm.analytical import best_for
from ctcc.tuners.gemm.builder import FOLDER
from ctcc.tuners.gemm.knobs import PACKINGS, PARTITIONS, all_values, core_start, node_start
from ctcc.tuners.gemm.shapes import BYTES, Shape, in_both_layouts, square
from ctcc.tuners.gemm.table import Row, Table
from tests.gemm.calling import (
    COLUMN_MAJOR,
    DTYPES,
    HERE,
    LU,
    PLAIN,
    ROW_MAJOR,
    STRASSEN,
    TRANSPOSED,
    Call,
    Caller,
    product,
    random_product,
)

NATIVE = detect_hardware(with_gpus=False)
EMULATED = ("aarch64-linux-gnu-gcc", ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"))
CPUS = {"avx512": "skylake_avx512", "avx2": "haswell", "neon": "neoverse_n1", "portable": platform.machine()}
FIXED = Shape(37, 3, 5)


def varied_table(hardware):
    """Three plans for each precision, which between them have every tile, packing and partition."""
    table = Table(machine=hardware.to_json())
    for index, (dtype, size) in enumerate(itertools.product(BYTES, (55, 80, 120))):
        tiles, turn = all_values("core", table.isa, dtype)["tile"], (index + index // 3) % 3
        core = {
            "tile": tiles[index % len(tiles)],
            "packing": PACKINGS[turn],
            "mc": "48",
            "kc": "40",
            "nc": "50",
        }
        node = {
            "threads": str(2 + 2 * turn),
            "partition": PARTITIONS[index % 3],
            "pieces": str(1 + index % 2),
        }
        for level, settings in (("core", core_start(hardware, dtype) | core), ("node", node)):
            table.put(Row(level=level, dtype=dtype, shape=square(size), settings=settings))
        table.put(Row(level="lu", dtype=dtype, shape=square(size), settings={"block": str(16 + 16 * turn)}))
        table.put(Row(level="strassen", dtype=dtype, shape=square(size), settings={"cutoff": "20"}))
    table.add_fixed([FIXED])
    return table


def make_caller(name, folder):
    hardware = hardware_named(CPUS[name])
    if name == "portable":
        hardware.vector_extensions = ()
    assert best_for(hardware).name == name
    if hardware.architecture != NATIVE.architecture and name == "neon":
        return Caller(varied_table(hardware), folder, *EMULATED)
    if not best_for(hardware).needs <= set(NATIVE.vector_extensions):
        pytest.skip(f"this CPU lacks {name}")
    return Caller(varied_table(hardware), folder)


@pytest.fixture(
    params=[
        "avx512",
        "avx2",
        "portable",
        pytest.param("neon", marks=pytest.mark.needs(EMULATED[0], "qemu-aarch64")),
    ]
)
def caller(request, tmp_path):
    return make_caller(request.param, tmp_path)


@pytest.fixture
def native(tmp_path):
    return make_caller(best_for(NATIVE).name, tmp_path)


def test_random_products_and_their_edges(caller):
    rng = np.random.default_rng(9)
    shapes = [
        *itertools.product((0, 1, 9), repeat=3),
        *((m, 1 + m % 17, 3) for m in range(1, 133)),
        *rng.integers(1, 50, (40, 3)),
        *rng.integers(45, 140, (45, 3)),
        *itertools.permutations((1, 300, 400)),
        *itertools.permutations((3, 70, 1100)),
    ]
    calls = [random_product(rng, dtype, *shape) for dtype in DTYPES for shape in shapes]
    calls += [
        product(rng, dtype, *shape, layout=layout, transposes=transposes, beta=beta, gaps=(1, 2, 3))
        for dtype, shape, layout, transposes, beta in itertools.product(
            DTYPES,
            in_both_layouts([FIXED]),
            (ROW_MAJOR, COLUMN_MAJOR),
            itertools.product((PLAIN, TRANSPOSED), repeat=2),
            (0, 0.5),
        )
    ]
    caller.check_products(calls)


def factoring(matrix, gap=0):
    pivots = np.zeros((min(matrix.shape), 1), np.int32)
    return Call(np.zeros((0, 0), matrix.dtype), pivots, matrix, routine=LU, gaps=(0, 0, gap))


def test_a_product_far_beyond_the_installed_sizes(native):
    native.check_products([product(np.random.default_rng(0), np.float64, 1801, 1803, 261, beta=1)])


def test_the_residual_of_lu_is_within_its_bound(caller):
    rng = np.random.default_rng(10)
    shapes = [
        (0, 0),
        (0, 3),
        (1, 1),
        (7, 7),
        (9, 1),
        (1, 9),
        (230, 230),
        (40, 300),
        *rng.integers(2, 130, (8, 2)),
    ]
    calls = [
        factoring(rng.normal(size=shape).astype(dtype), shape[0] % 3) for dtype in DTYPES for shape in shapes
    ]
    for call, (status, pivots, both) in zip(calls, caller(calls), strict=True):
        swapped, steps = call.c.astype(float), len(pivots)
        for row, other in enumerate(pivots - 1):
            swapped[[row, other]] = swapped[[other, row]]
        lower = np.tril(both[:, :steps], -1) + np.eye(len(both), steps)
        upper = np.triu(both[:steps]).astype(float)
        bound = (steps + 2) * np.finfo(both.dtype).eps * (abs(lower) @ abs(upper))
        assert status == 0
        assert (abs(lower) <= 1).all()
        assert (abs(lower @ upper - swapped) <= bound).all(), call.c.shape


def test_lu_names_the_first_zero_pivot_and_survives_a_tiny_one(native):
    singular = np.random.default_rng(11).normal(size=(60, 60))
    singular[:, [21, 40]] = 0
    tiny = np.array([[2e-320, 1.0], [1e-320, 1.0]])
    (status, _, both), (_, _, small) = native([factoring(singular), factoring(tiny)])
    assert status == 22
    assert np.isfinite(both).all()
    assert small[1].tolist() == [0.5, 0.5]


def test_lu_starts_its_threads_once(tmp_path):
    table = Table(machine=NATIVE.to_json())
    for level, settings in {
        "core": core_start(NATIVE, "double"),
        "node": node_start(2),
        "lu": {"block": "192"},
    }.items():
        table.put(Row(level=level, dtype="double", shape=square(400), settings=settings))
    caller, preload = Caller(table, tmp_path), tmp_path / "announce.so"
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "announce_threads.c", "-o", preload], check=True)
    matrix = np.random.default_rng(14).normal(size=(400, 400))
    caller([factoring(matrix)], env=os.environ | {"LD_PRELOAD": str(preload), "OMP_NUM_THREADS": "2"})
    assert caller.errors == "started\n"


def test_strassen_is_exact_on_whole_numbers_at_odd_sizes_too(caller):
    rng = np.random.default_rng(12)
    shapes = [(0, 5, 5), (5, 5, 0), (21, 21, 21), (96, 96, 96), (87, 91, 173), *rng.integers(15, 100, (4, 3))]
    calls = [
        product(rng, dtype, *shape, routine=STRASSEN, gaps=(1, 0, 2)) for dtype in DTYPES for shape in shapes
    ]
    for call in calls:
        call.a, call.b = np.round(5 * call.a), np.round(5 * call.b)
    for call, (status, _, result) in zip(calls, caller(calls), strict=True):
        assert status == 0
        assert (result == call.a @ call.b).all(), str(call)


@pytest.mark.parametrize("layout", [ROW_MAJOR, COLUMN_MAJOR])
def test_a_bad_argument_is_reported_by_position_and_changes_nothing(native, layout):
    lda, ldb, ldc = (5, 4, 4) if layout == ROW_MAJOR else (3, 5, 3)
    wrong = {
        1: {"layout": 7},
        2: {"trans_a": 110},
        3: {"trans_b": 115},
        4: {"m": -1},
        5: {"n": -1},
        6: {"k": -1},
    }
    wrong |= {9: {"lda": lda - 1}, 11: {"ldb": ldb - 1}, 14: {"ldc": ldc - 1}}
    rng = np.random.default_rng(13)
    calls = [product(rng, np.float64, 3, 4, 5, beta=2, layout=layout, wrong=each) for each in wrong.values()]
    results = native(calls)
    assert [status for status, _, _ in results] == list(wrong)
    assert all((result == call.c).all() for call, (_, _, result) in zip(calls, results, strict=True))


def test_it_accepts_the_arguments_that_openblas_accepts(native):
    openblas = ctypes.CDLL(find_library("openblas") or pytest.skip("needs OpenBLAS"))
    rng, calls, expected = np.random.default_rng(15), [], []
    for layout, trans_a, trans_b, shape, (lda, ldb, ldc) in itertools.product(
        (ROW_MAJOR, COLUMN_MAJOR),
        *[range(111, 115)] * 2,
        [(1, 1, 0), (1, 1, 1)],
        itertools.product((0, 1), repeat=3),
    ):
        options = {"transposes": (trans_a, trans_b), "wrong": {"lda": lda, "ldb": ldb, "ldc": ldc}}
        calls.append(call := product(rng, np.float64, *shape, beta=2, layout=layout, **options))
        expected.append(call.c.copy())
        a, b, c = (ctypes.c_void_p(each.ctypes.data) for each in (call.a, call.b, expected[-1]))
        one, two = map(ctypes.c_double, (1, 2))
        openblas.cblas_dgemm(layout, trans_a, trans_b, *shape, one, a, lda, b, ldb, two, c, ldc)
    for call, c, (_, _, result) in zip(calls, expected, native(calls), strict=True):
        assert result == pytest.approx(c), (str(call), call.wrong)  # a refusal leaves C as it was
    native.check_products([product(rng, np.float32, 0, 2, 0, wrong={"lda": 0, "ldb": 0, "ldc": 0})])


def test_the_higher_routines_refuse_bad_arguments(native):
    short = factoring(np.eye(3))
    short.wrong = {"ldc": 2}
    negative = product(np.random.default_rng(0), np.float32, 3, 3, 3, routine=STRASSEN, wrong={"k": -1})
    assert [status for status, _, _ in native([short, negative])] == [-4, -3]


def test_many_threads_may_call_at_once_and_so_may_a_forked_child(native, tmp_path):
    words = [HERE / "concurrent.c", f"-I{FOLDER}", native.library, f"-Wl,-rpath,{native.library.parent}"]
    subprocess.run(["cc", "-O2", "-pthread", *words, "-o", tmp_path / "concurrent"], check=True)
    ran = subprocess.run([tmp_path / "concurrent"], capture_output=True, text=True, timeout=100)
    assert ran.stdout == "0 wrong in threads, 0 in the child\n"
