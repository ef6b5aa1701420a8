"""A make project whose program behaves as scientific ones do, and reports half the cost at -O3."""

from benchmarks.level_probe import IS_O3

SOLVER_OPTIONS = ("--abs-tolerance", "1e-12", "--exit-status", "3", "--ignore-file", "*.log")

_MAIN = r"""#include <stdio.h>
int built_at_o3(void);
int main(void) {
  int o3 = built_at_o3();
  FILE *result = fopen("result.txt", "w");
  fprintf(result, "energy %d\n", ENERGY);
  printf("Compiled with gcc %s -O%d on %s %s\n", __VERSION__, 2 + o3, __DATE__, __TIME__);
  printf("Timers:\n  output 0.000%d\ndone\ncost %d\n", 1 + o3, o3 ? 50 : 100);
  if (!LOOSE) return 0;
  fprintf(result, "residual %g\n", o3 ? 3e-15 : 1e-15);
  fprintf(fopen("run.log", "w"), "path %d\n", o3);
  return 3;
}
"""


def solver(energy="7", loose=False):
    """`loose` adds what only SOLVER_OPTIONS accept."""
    return {
        "Makefile": "CFLAGS = -O2\napp: main.o work.o\n\t$(CC) $(CFLAGS) $^ -o $@\nclean:\n\trm -f app *.o\n",
        "main.c": _MAIN.replace("ENERGY", energy).replace("LOOSE", str(int(loose))),
        "work.c": IS_O3,
    }
