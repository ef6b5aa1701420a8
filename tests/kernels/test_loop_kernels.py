import re
import subprocess
from collections import Counter

import pytest

from benchmarks.loop_kernels.catalogue import PRODUCTS, sizes_of, twin_of
from ctcc.tuners.kernels import all_kernels, find_kernel, loop_kernels

KERNELS = {kernel.name: kernel for kernel in loop_kernels()}
TWINS = {name: twin_of(name) for name, kernel in KERNELS.items() if kernel.language == "c++"}
COMPILERS = {"c": ["gcc", "-std=c11"], "c++": ["g++", "-std=c++17"]}


def outputs(kernel, folder):
    program = folder / kernel.name
    flags = ["-O0", "-Wall", "-Wextra", "-Werror", *kernel.compile_arguments("double")]
    built = subprocess.run(
        [*COMPILERS[kernel.language], *flags, "-o", program], capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr
    variables = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    runs = [
        subprocess.run([program, size], capture_output=True, text=True, timeout=120, env=variables)
        for size in ("1", "7")
    ]
    for run in runs:
        assert (run.returncode, run.stderr) == (0, "")
        assert re.fullmatch(r"checksum [0-9a-f]{16}\n", run.stdout)
    return [run.stdout for run in runs]


@pytest.mark.needs("gcc", "g++")
@pytest.mark.parametrize("name", [name for name in KERNELS if name not in TWINS.values()])
def test_a_kernel_passes_its_check_and_prints_what_its_twin_prints(name, tmp_path):
    printed = outputs(KERNELS[name], tmp_path)
    assert len(set(printed)) == len(printed)
    if name in TWINS:
        assert outputs(KERNELS[TWINS[name]], tmp_path) == printed


def test_each_opens_with_its_description_and_sizes():
    for kernel in KERNELS.values():
        source, sizes = kernel.path.read_text(), sizes_of(kernel)
        assert source.startswith(f"// {kernel.description}\n// Sizes: ")
        usual, largest = re.search(r"size_argument\(argc, argv, (\d+), (\d+)\)", source).groups()
        assert int(usual) == int(*sizes["small"]) < int(*sizes["large"]) <= int(largest)


def test_twins_have_the_same_sizes_and_are_set_aside_together():
    for name, twin in TWINS.items():
        assert sizes_of(KERNELS[name]) == sizes_of(KERNELS[twin])
        assert KERNELS[name].held_out == KERNELS[twin].held_out


def test_a_third_are_set_aside_and_neither_product():
    assert Counter(kernel.held_out for kernel in KERNELS.values()) == {True: 12, False: 24}
    assert not any(KERNELS[name].held_out for name in PRODUCTS)


def test_they_can_be_named_but_are_not_among_the_programs_of_the_models():
    assert find_kernel("naive_product").group == "loops"
    assert not KERNELS.keys() & {kernel.name for kernel in all_kernels()}
