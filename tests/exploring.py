"""Programs and calls for tests of `--explore`.

The programs print a cost that follows from how they were built, and searches read it with --metric,
so that no test depends on the clock.
"""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.level_probe import IS_O3

BIN = Path(sys.executable).parent
METRIC = ("--metric", r"cost (\d+)")


def program(cost, answer="42", extra=""):
    return f"""#include <stdio.h>
#include <stdlib.h>
{IS_O3}
{extra}
int main(int argc, char **argv) {{
    (void)argc; (void)argv;
    printf("answer %d\\ncost %d\\n", {answer}, {cost});
    return 0;
}}
"""


FASTER_AT_O3 = program("built_at_o3() ? 50 : 100")


def ctcc(*arguments, cwd, name="ctcc", **options):
    command = [BIN / name, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=240, **options)


def ctcc_json(*arguments, cwd, **options):
    result = ctcc(*arguments, cwd=cwd, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def explore(folder, *arguments, trials=6):
    return ctcc_json("--explore", trials, "--json", *arguments, cwd=folder)


def explain(folder, *arguments):
    return ctcc_json("--explain", "--json", *arguments, cwd=folder)


def output_of(path, *arguments):
    return subprocess.run([path, *arguments], capture_output=True, text=True, check=True).stdout


def refusal(result):
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return result.stderr
