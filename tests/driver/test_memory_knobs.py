"""The memory knobs live in the executable, and in nothing else."""

import os
from pathlib import Path

import pytest

from ctcc.driver.winners import Winner, write_winner
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.memory import memory_choices, memory_words
from tests.driver.locks import build_quietly, lock_project, plan
from tests.sandbox import job_in

BOTH = {"huge_pages": "on", "keep_freed": "on"}
# Prints which of its blocks the kernel has been asked to give huge pages, and who allocates.
REPORT = r"""#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
char table[16 << 20];
static void report(const char *name, void *block) {
  unsigned long at = (unsigned long)block, start, end;
  int inside = 0;
  char line[512];
  FILE *maps = fopen("/proc/self/smaps", "r");
  while (fgets(line, sizeof line, maps))
    if (sscanf(line, "%lx-%lx ", &start, &end) == 2) inside = start <= at && at < end;
    else if (inside && !strncmp(line, "VmFlags", 7) && strstr(line, " hg")) printf("%s ", name);
  fclose(maps);
}
int main(void) {
  char *small = 0, *large = (char *)realloc(calloc(1, 40 << 20), 80 << 20);
  for (int i = 0; i < 600; i++) small = (char *)malloc(64 << 10);
  report("static", table + (8 << 20)), report("small", small), report("large", large + (70 << 20));
  void *volatile freed[8];
  for (int i = 0; i < 8; i++) freed[i] = malloc(20 << 20);
  for (int i = 0; i < 8; i++) free(freed[i]);
  if (mallinfo2().fordblks >= 160 << 20) printf("kept ");
  if (dlsym(RTLD_DEFAULT, "mi_malloc")) printf("mimalloc ");
  if (dlsym(RTLD_DEFAULT, "mallctl")) printf("jemalloc ");
}
"""
OWN_MALLOC = """#include <stddef.h>
void *__libc_malloc(size_t);
void *malloc(size_t size) { return __libc_malloc(size); }
"""
EVERYTHING = ["static", "small", "large", "kept"]
pytestmark = pytest.mark.skipif(
    not os.path.isdir("/sys/kernel/mm/transparent_hugepage"), reason="the kernel has no huge pages"
)


def said(box, command="./app", env=None):
    return box.check(command, env).stdout.decode().split()


def allocator(name):
    if ("allocator", name) not in memory_choices(identify(["gcc"])):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {name}")


@pytest.mark.parametrize(
    ("cc", "settings", "expected"),
    [
        ("gcc", {"huge_pages": "on"}, EVERYTHING[:3]),
        ("gcc", {"keep_freed": "on"}, ["kept"]),
        ("g++", BOTH | {"lto": "on"}, EVERYTHING),
        pytest.param("clang-19", BOTH | {"lto": "on"}, EVERYTHING, marks=pytest.mark.needs("clang-19")),
    ],
)
def test_a_lock_builds_them_in(box, cc, settings, expected):
    box.write({"app.c": REPORT})
    build = f"ctcc {cc} -O2 -w -c app.c; ctcc {cc} app.o -o app; ctcc {cc} app.o -o other"
    lock_project(box, build, settings, cc, programs=["app"])
    build_quietly(box, build)
    assert (said(box), said(box, "./other")) == (expected, [])


@pytest.mark.parametrize("name", ["mimalloc", "jemalloc"])
def test_another_allocator_is_linked_or_preloaded(box, name):
    allocator(name)
    box.write({"app.c": REPORT})
    build = "ctcc gcc -O2 app.c -o app"
    lock_project(box, build, BOTH | {"allocator": name})
    build_quietly(box, build)
    assert {"static", "large", name} <= set(said(box))
    lock_project(box, build, BOTH)
    build_quietly(box, build)
    assert name in said(box, env={"LD_PRELOAD": f"lib{name}.so"})


@pytest.mark.parametrize("name", ["mimalloc", "jemalloc"])
def test_another_allocators_smallest_blocks_are_aligned_as_glibcs(box, name):
    allocator(name)
    source = """#include <stdio.h>
    #include <stdlib.h>
    int main(void) {
      size_t bits = 0;
      for (int n = 0; n < 400; n++) {
        void *volatile blocks[] = {malloc(n / 9), calloc(n % 3, n / 20), realloc(malloc(99), 1 + n / 9)};
        for (int i = 0; i < 3; i++) bits |= blocks[i] ? (size_t)blocks[i] : 1;
      }
      printf("%zu", bits % 16);
    }"""
    box.write({"app.c": source})
    lock_project(box, build := "ctcc gcc -O2 app.c -o app", {"allocator": name})
    build_quietly(box, build)
    assert name.encode() in (box / "app").read_bytes()
    assert said(box) == ["0"]


def test_libraries_and_programs_with_their_own_malloc_are_left(box):
    box.write({"app.c": REPORT, "own.c": OWN_MALLOC})
    box.write({"new.cpp": "#include <cstdlib>\nvoid *operator new(size_t n) { return malloc(n); }\n"})
    build = """ctcc gcc -O2 -fPIC -c app.c own.c; ctcc g++ -O2 -c new.cpp; ar rcs libstatic.a own.o
    ctcc gcc -shared own.o -o libshared.so"""
    lock_project(box, build, BOTH)
    build_quietly(box, build)
    assert plan(box, "gcc -O2 -fPIC -c app.c own.c")["added"] == []
    assert b"ctcc" not in box.check("nm libshared.so").stdout
    for inputs in ("own.o", "libstatic.a", "-L. -lshared", "new.o", "-static", "-Wl,--wrap=valloc"):
        build_quietly(box, f"ctcc g++ app.o {inputs} -o app")
        assert b"ctcc" not in box.check("nm app").stdout
    assert "allocator of its own" in plan(box, "gcc app.o own.o")["notes"][0]


@pytest.mark.needs("mpicc", "mpirun")
def test_they_hold_under_mpirun(box):
    started = REPORT.replace("int main(void) {", "#include <mpi.h>\nint main(void) { MPI_Init(0, 0);")
    box.write({"app.c": started.removesuffix("}\n") + "MPI_Finalize(); }\n"})
    build = "ctcc mpicc -O2 app.c -o app"
    lock_project(box, build, BOTH)
    build_quietly(box, build)
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    assert said(box, "mpirun -n 1 ./app", as_root) == EVERYTHING


def test_a_winner_has_them_too(box):
    box.write({"app.c": REPORT})
    job = job_in(box.folder, "gcc -O2 app.c -o app")
    write_winner(job.program_winner_path(full_target=False), Winner(BOTH, 1.5, (1.4, 1.6)))
    build_quietly(box, "ctcc gcc -O2 app.c -o app")
    assert said(box) == EVERYTHING


def test_the_words_can_be_kept_and_are_offered_only_where_they_apply(box, monkeypatch):
    monkeypatch.chdir(box.folder)
    box.write({"app.c": REPORT, "own.c": OWN_MALLOC})
    gcc = identify(["gcc"])
    box.check(["gcc", "-x", "c", *memory_words(gcc, BOTH, "kept"), "app.c", "-o", "app"])
    assert said(box) == EVERYTHING and Path("kept/ctcc-memory.o").is_file()
    assert ("keep_freed", "on") in memory_choices(gcc, parse_gnu(["app.c"]))
    for words in (["app.c", "own.c"], ["app.c", "-shared"], ["app.c", "-c"]):
        assert memory_choices(gcc, parse_gnu(words)) == []
