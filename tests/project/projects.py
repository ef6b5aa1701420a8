"""Tiny projects whose program reports a cost that depends only on how it was built."""

import json
import shutil

from tests.sandbox import CTCC

SOURCES = {
    "app/main.c": """#include <stdio.h>
#include <stdlib.h>
int answer(void);
unsigned mix(unsigned);
int main(int count, char **words) {
  int known = answer(), cost = 100;
  if (__builtin_constant_p(known)) { cost -= 20; fputs("linked as one\\n", stderr); }
  if (count > 1 && atoi(words[1])) cost -= 20;
#ifdef __clang__
  cost = count > 1 && atoi(words[1]) ? 45 : 95;
#endif
#ifdef __AVX__
  cost -= 10;
#endif
  printf("result %u\\ncost %d\\n", mix(20000) + known, cost);
}
""",
    "lib/answer.c": "int answer(void) { return 42; }\n",
    "lib/mix.c": """static unsigned step(unsigned s, unsigned i) { return s % 7 ? s * 31 + i : s + 1; }
unsigned mix(unsigned n) {
  unsigned s = 0;
  for (unsigned i = 0; i < n; i++)
    s = step(s, i);
  return s;
}
""",
    # Objects record their flags, so the program can be told whether a profile was used.
    "measure": """#!/bin/sh
exec "$1" "$(grep -rla --include='*.o' -e -fprofile-use . | wc -l)"
""",
}
MAKEFILE = """CFLAGS = -O2 -frecord-gcc-switches
prog: app/main.o libanswer.a libmix.so
\t$(CC) -o $@ app/main.o libanswer.a -L. -lmix -Wl,-rpath,$(CURDIR)
libanswer.a: lib/answer.o
\tar rcs $@ $^
libmix.so: lib/mix.o
\t$(CC) -shared -o $@ $^
%.o: %.c
\t$(CC) $(CFLAGS) -fPIC -MMD -c $< -o $@
clean:
\trm -f prog *.a *.so */*.o
"""
METRIC = ("--metric", r"cost (\d+)")
MAKE = ("--build", "make -j2", "--run", "./measure ./prog", *METRIC)
GCC = {"CC": "gcc"}
THROUGH_CTCC = {"CC": "ctcc", "CXX": "ctcc++"}


def lay_out(box, files):
    for name in ("a.c", "main.c"):
        (box / name).unlink()
    box.write(SOURCES | files)
    (box / "measure").chmod(0o755)


def tune(box, *options, env=GCC, budget=1):
    return json.loads(box.check([CTCC, "tune", "--json", "--budget", budget, *options], env).stdout)


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def apart_from_the_lock(files):
    return {name: state for name, state in files.items() if not name.startswith(("ctcc.", "ctcc-profiles"))}


def move_to_clone(box, *left_behind):
    """From here on, commands run in a copy elsewhere, and the original is gone."""
    clone = box.root / "elsewhere" / "clone"
    shutil.copytree(box.folder, clone, ignore=shutil.ignore_patterns(*left_behind))
    shutil.rmtree(box.folder)
    box.folder = clone


def cost(box, program):
    return int(box.check(["./measure", program]).stdout.split()[-1])


def tuned_cost(summary):
    return round(summary["baseline_costs"][0] / summary["speedup"])


def explain(box, command, env=None, **options):
    return json.loads(box.check([CTCC, "--explain", "--json", *command.split()], env, **options).stdout)
