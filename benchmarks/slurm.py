"""Checks `--cluster` on the Slurm that `sbatch` leads to, with a worker killed on the way.

It submits two jobs, of which the second stands in for the first. The nodes need this Python and this folder.
One node will do: Debian's slurm-wlm and munge, with a slurm.conf that names this host as its only node.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.level_probe import IS_O3

CTCC = str(Path(sys.executable).with_name("ctcc"))
PROGRAM = f"""#include <stdio.h>{IS_O3}\
int main(void) {{ printf("answer 42\\ncost %d\\n", built_at_o3() ? 50 : 100); }}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "keys", nargs="*", metavar="KEY=VALUE", help="""for [cluster], such as 'interface="lo"'"""
    )
    keys = parser.parse_args().keys
    with tempfile.TemporaryDirectory(prefix="ctcc-", dir=".") as scratch:
        folder = Path(scratch).resolve()
        summary = search(folder, keys)
        granted = [path.read_text().split() for path in folder.glob("cpus-*")]
        ran = subprocess.run([folder / "app"], capture_output=True, text=True)
    checks = {
        "one worker was lost": summary["cluster"]["lost_workers"] == 1,
        "both jobs ran": len(granted) == 2,
        "with `cores` unset, each had its node's CPUs": all(ours == node for ours, node in granted),
        "no trial was lost or rejected": (summary["trials"], summary["rejected"]) == (3, 0),
        "the winner came back": summary["confirmed"] and ran.stdout == "answer 42\ncost 50\n",
        "no job is left": has_emptied(summary["jobs"]),
    }
    for what, holds in checks.items():
        print("ok    " if holds else "FAILED", what)
    sys.exit(not all(checks.values()))


def search(folder: Path, keys: list[str]) -> dict[str, Any]:
    # The job's shell is the worker's parent.
    setup = [
        "export JOB_SHELL=$$",
        f"echo $(nproc) $(nproc --all) >{shlex.quote(str(folder))}/cpus-$SLURM_JOB_ID",
    ]
    table = ["[cluster]", "nodes = 2", 'walltime = "00:10:00"', f"setup = {json.dumps(setup)}", *keys]
    (folder / "ctcc.toml").write_text("\n".join(table))
    (folder / "app.c").write_text(PROGRAM)
    # The first worker to run a winner is killed in the middle of that run.
    kill = 'mkdir "$KILLED" 2>/dev/null && kill -9 $(cat /proc/$JOB_SHELL/task/*/children)'
    command = [CTCC, "--explore=3", "--json", "--cluster=ctcc.toml", r"--metric=cost (\d+)"]
    command += [
        "--run",
        f'{{}} >out; grep -q "cost 50" out && {kill}; cat out',
        "gcc",
        "-O2",
        "app.c",
        "-o",
        "app",
    ]
    environment = os.environ | {"CTCC_HOME": f"{folder}/home", "KILLED": f"{folder}/killed"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    print(done.stderr)
    if done.returncode:
        sys.exit(done.returncode)
    return {**json.loads(done.stdout), "jobs": done.stderr.partition("jobs named ")[2].partition("...")[0]}


def has_emptied(name: str) -> bool:
    for _ in range(60):
        if not subprocess.check_output(["squeue", "--noheader", f"--name={name}"]):
            return True
        time.sleep(1)
    return False


if __name__ == "__main__":
    main()
