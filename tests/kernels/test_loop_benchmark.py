"""The verdicts of benchmarks.loop_kernels on made-up times, and what it keeps between runs."""

import subprocess

import pytest

from benchmarks.loop_kernels import measuring
from benchmarks.loop_kernels.recipes import FLAG_SETS, recipes_for
from benchmarks.loop_kernels.report import report_c, report_cxx, report_flags, report_products
from benchmarks.serial_kernels import Case
from ctcc.tuners.kernels import find_kernel


def times(**seconds):
    return {build: [each] * 6 for build, each in ({"now": 1, "control": 1} | seconds).items()}


def test_one_kernel_behind_polly_is_a_miss_though_the_mean_is_ahead():
    results = {"fast": times(plain=9, released=2, polly=4), "slow": times(plain=2, released=1, polly=0.8)}
    assert report_c("gcc", results) == [
        "gcc, C: Over Polly: slow has 0.80 (0.80–0.80), and the target is 0.9"
    ]


def test_a_kernel_that_polly_gets_wrong_still_counts_against_the_release():
    results = {"one": times(plain=2, released=1.4, polly=2), "other": times(plain=2, released=1)}
    [missed] = report_c("gcc", results)
    assert "Over release: the mean has 1.18" in missed


def test_a_cxx_kernel_is_held_to_its_twins_gain():
    assert report_cxx("gcc", {"one": times(plain=4)}, {"one_c": times(plain=8, now=2)}) == []
    [missed] = report_cxx("gcc", {"one": times(plain=4)}, {"one_c": times(plain=5)})
    assert "twin's: the mean has 0.80" in missed


def test_each_product_has_its_own_target():
    fivefold = times(**{"product-plain": 5, "product-now": 1})
    [missed] = report_products("gcc", {"naive_product": fivefold, "matrix_vector": fivefold})
    assert "naive_product has 5.00" in missed


def test_only_gcc_may_lose_under_default_contraction():
    results = {"one": times(**dict.fromkeys(FLAG_SETS, 1) | {"native": 2})}
    assert report_flags("gcc", results, is_gcc=True) == []
    [missed] = report_flags("clang", results, is_gcc=False)
    assert "native: one has 0.50" in missed


@pytest.mark.needs("gcc")
def test_a_build_with_other_output_is_not_timed_and_results_last_as_long_as_the_code(tmp_path, monkeypatch):
    right, wrong = tmp_path / "right", tmp_path / "wrong"
    for program in (right, wrong):
        source = f'#include <stdio.h>\nint main(void) {{ puts("{program.name}"); }}'
        subprocess.run(["gcc", "-xc", "-", "-o", program], input=source, text=True, check=True)
    timed = []
    monkeypatch.setattr(measuring, "measure", lambda programs, *_: timed.append(list(programs)) or times())
    recipes = recipes_for(Case(find_kernel("matrix_vector"), "gcc"), "small", ["polly"])

    def wrong_builds(polly, fresh=False):
        programs = {recipe.reference: right for recipe in recipes.values()}
        programs |= {recipes["now"]: right, recipes["polly"]: polly}
        return measuring.result_of(recipes, programs, (), 6, tmp_path, fresh).wrong

    assert wrong_builds(wrong) == wrong_builds(wrong) == ["polly"]
    assert timed == [["plain", "now"]]
    assert wrong_builds(right) == wrong_builds(right, fresh=True) == []
    assert timed[1:] == [["plain", "now", "polly"]] * 2
