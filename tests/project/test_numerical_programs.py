"""Memory knobs, clones and Fortran in a project's search, and which links get them."""

import json

import pytest

from ctcc.driver.lock import Lock, LockedBuild
from ctcc.driver.lock_file import write_lock
from ctcc.tuners.project.builds import ProjectBuilds
from ctcc.tuners.project.request import Project
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.subject import BuildFailure, Rules, TrialBuild
from tests.project.projects import GCC, METRIC, lay_out, tune
from tests.sandbox import CTCC, job_in, needs_avx2

KERNEL = """#include <stdio.h>
unsigned secret_kernel(unsigned n) {
  unsigned s = 0;
  while (n--)
    s = s % 7 ? s * 31 + n : s + 1;
  return s;
}
int main(int count, char **words) { printf("result %u\\n", secret_kernel(count * 20000)); }
"""
MAKEFILE = """CFLAGS = -O2
all: prog other
prog other: kernel.o
\t$(CC) $(LDFLAGS) -o $@ $^
"""
# The cost falls with each thing that the search has to find.
COST = (
    "./prog; c=100; nm prog | grep -q ctcc_.*_secret_kernel && c=$((c - 30)); "
    "nm prog | grep -q mallopt && c=$((c - 20)); echo cost $c"
)
# Its heap and its own mapping add up only when freed blocks are kept.
HOARDER = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
int main(void) {
  char *volatile blocks[4];
  for (int i = 0; i < 4; i++) memset(blocks[i] = malloc(20 << 20), 1, 20 << 20);
  for (int i = 0; i < 4; i++) free(blocks[i]);
  mmap(0, 80 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  puts("result 1");
}
"""


def has_memory_knobs(box, program):
    return b"mallopt" in box.check(["nm", program]).stdout


@needs_avx2
def test_memory_and_clones_are_combined_for_the_program_that_ran(box):
    lay_out(box, {"Makefile": MAKEFILE, "kernel.c": KERNEL})
    summary = tune(box, "--build", "make", "--run", COST, *METRIC, budget=6)
    assert "keep_freed" in summary["candidates"][0]["settings"]
    assert summary["speedup"] == pytest.approx(2)
    assert summary["peak_memory"]["winner"] > 0
    assert "native" not in summary
    build = json.loads((box / "ctcc.lock").read_text())["builds"]["gcc"]
    assert (build["programs"], build["files"]) == (["prog"], {"kernel.c": {"clone.secret_kernel": "avx2"}})
    box.check("make CC=ctcc", {"CTCC_CC": "gcc"})
    assert box.check(["sh", "-c", COST]).stdout.endswith(b"cost 50\n")
    assert not has_memory_knobs(box, "other")
    box.check([CTCC, "data", "export", "shared.jsonl"])
    assert "clone.hot" in (shared := (box / "shared.jsonl").read_text())
    assert "secret" not in shared


@pytest.mark.parametrize(("growth", "kind"), [(0.1, BuildFailure), (1.5, TrialBuild)])
def test_peak_memory_may_grow_only_as_far_as_the_user_allows(box, growth, kind):
    lay_out(box, {"hoarder.c": HOARDER})
    (scratch := box.root / "scratch").mkdir()
    commands = "gcc -O1 -fno-builtin hoarder.c -o new && mv new prog", ("./prog",)
    builds = ProjectBuilds(Project(box.folder, *commands, rules=Rules(memory_growth=growth)), scratch)
    with LocalRunner(builds) as runner:
        runner.build([builds.baseline])
        builds.watch_workloads(runner)
        [built] = runner.build([builds.baseline | {"keep_freed": "on"}])
    assert builds.programs == ["new", "prog"]
    assert isinstance(built, kind)
    assert kind is TrialBuild or "--memory-growth" in built.detail


@pytest.mark.needs("clang-19")
def test_memory_knobs_reach_a_trial_whose_objects_are_only_bitcode(box, monkeypatch):
    monkeypatch.setenv("CC", "clang-19")
    lay_out(box, {"Makefile": MAKEFILE, "kernel.c": KERNEL})
    (scratch := box.root / "scratch").mkdir()
    builds = ProjectBuilds(Project(box.folder, "make prog", ("./prog",)), scratch)
    with LocalRunner(builds) as runner:
        runner.build([builds.baseline, builds.baseline | {"lto": "on", "keep_freed": "on"}])
        assert has_memory_knobs(box, builds.builder.trees.place / "prog")


@pytest.mark.parametrize("kind", ["make", "cmake"])
def test_emitted_memory_knobs_reach_only_the_locks_programs(box, kind):
    targets = "add_executable(app kernel.c)\nadd_executable(other kernel.c)\n"
    lists = f"project(p C)\n{targets}set_target_properties(app PROPERTIES OUTPUT_NAME prog)\n"
    lay_out(box, {"Makefile": MAKEFILE, "kernel.c": KERNEL, "CMakeLists.txt": lists})
    version = job_in(box.folder, ["gcc", "-c", "kernel.c"]).compiler.version
    build = LockedBuild(version, {"lto": "on", "keep_freed": "on"})
    build.programs = ["libmix.so", "prog"]
    write_lock(box.folder, Lock("gcc", {"gcc": build}, "any", "portable"), {})
    assert b"--wrap" in box.check([CTCC, "tune", "--emit", kind]).stderr
    cmake = "cmake . -DCMAKE_PROJECT_INCLUDE=$PWD/ctcc.cmake && make"
    box.check(["sh", "-c", "make -f Makefile -f ctcc.mk" if kind == "make" else cmake], GCC)
    assert [has_memory_knobs(box, name) for name in ("prog", "other")] == [True, False]


@pytest.mark.needs("gfortran")
def test_fortran_gets_a_profile_from_gcc_alone(box):
    rules = "prog: sum.f90\n\t$(FC) -O2 -frecord-gcc-switches -c $< && $(FC) sum.o -o $@\n"
    lay_out(box, {"Makefile": rules, "sum.f90": "print *, 'result', command_argument_count()\nend\n"})
    run = "./prog; grep -qa fprofile-use sum.o && echo cost 50 || echo cost 100"
    summary = tune(box, "--build", "make", "--run", run, *METRIC, env=None, budget=2)
    assert summary["speedup"] == pytest.approx(2)
    assert all(each["settings"]["compiler"].startswith("gcc") for each in summary["candidates"])
    box.check(["sh", "-c", "\n".join(summary["reproduce"])])
    assert box.check(["sh", "-c", run]).stdout.endswith(b"cost 50\n")
