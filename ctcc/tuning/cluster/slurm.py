"""A scheduler of our own, whose workers are Slurm jobs."""

import contextlib
import getpass
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import dask
from distributed import Scheduler, Security, SpecCluster

from ctcc.errors import CtccError
from ctcc.tuning.cluster.table import ClusterTable

# Dask always opens an HTTP port. This one is on loopback, and has no pages.
_NO_PAGES = "127.0.0.1:0"
_ORPHAN_SECONDS = 60  # after which a worker that finds no scheduler ends its job
_COMMAND_SECONDS = 120


class Jobs:
    """All have one name, which finds even a job whose submission was interrupted."""

    def __init__(self) -> None:
        self.name = f"ctcc-{os.urandom(4).hex()}"

    def submit(self, table: ClusterTable, address: str, security: Any) -> None:
        script, environment = job_script(table, address, self.name), os.environ | credentials(security)
        for _ in range(table.nodes or 1):
            done = _run(["sbatch"], script, environment)
            if done.returncode:
                raise CtccError(f"Slurm refuses the job. Correct the [cluster] table.\n{done.stderr}".strip())

    def count(self) -> int | None:
        """Of those that are queued or running; None if Slurm does not say."""
        listing = _run(["squeue", "--noheader", "--format=%i", *self._selection()])
        return None if listing.returncode else len(listing.stdout.split())

    def cancel(self) -> None:
        if (done := _run(["scancel", *self._selection()])).returncode:
            print(f"{done.stderr}End the jobs with: scancel --name={self.name}", file=sys.stderr)

    def _selection(self) -> list[str]:
        return [f"--name={self.name}", f"--user={getpass.getuser()}"]


@contextlib.contextmanager
def slurm_cluster(table: ClusterTable) -> Iterator[tuple[str, Any, Jobs]]:
    """The scheduler's address, the credentials that it asks for, and the jobs."""
    if not shutil.which("sbatch"):
        raise CtccError(
            "The [cluster] table asks for Slurm jobs, and there is no sbatch here. "
            "Run ctcc on a login node, or give the table the `address` of a Dask scheduler."
        )
    security, jobs = Security.temporary(), Jobs()  # type: ignore[no-untyped-call]
    options = {"protocol": "tls", "port": 0, "interface": table.interface, "security": security}
    options |= {"dashboard": False, "dashboard_address": _NO_PAGES}
    with (
        tempfile.TemporaryDirectory(prefix="ctcc-") as scratch,
        dask.config.set({"distributed.scheduler.http.routes": [], "temporary-directory": scratch}),
    ):
        try:
            cluster = SpecCluster(scheduler={"cls": Scheduler, "options": options}, security=security)  # type: ignore[no-untyped-call]
        except RuntimeError as error:
            raise CtccError(f"{error}. Check `interface` in the [cluster] table.") from error
        with cluster:
            try:
                jobs.submit(table, cluster.scheduler_address, security)
                yield cluster.scheduler_address, security, jobs
            finally:
                jobs.cancel()


def job_script(table: ClusterTable, address: str, name: str) -> str:
    """It names no file of ours, since the node may see none, and holds no key."""
    asked = {"job-name": name, "partition": table.partition, "account": table.account, "time": table.walltime}
    asked |= {"cpus-per-task": str(table.cores or ""), "mem": table.memory}
    directives = [f"--{option}={value}" for option, value in asked.items() if value]
    directives += ["--nodes=1", "--export=ALL", "--chdir=/", "--output=/dev/null"]
    directives += ["--exclusive"] if table.exclusive else []
    worker = [table.python or sys.executable, "-m", "distributed.cli.dask_worker", address]
    worker += ["--protocol=tls", "--nthreads=1", "--memory-limit=0", "--no-nanny", "--no-dashboard"]
    worker += [f"--dashboard-address={_NO_PAGES}", f"--death-timeout={_ORPHAN_SECONDS}"]
    worker += [f"--interface={table.interface}"] if table.interface else []
    lines = [
        "#!/usr/bin/env bash",
        *(f"#SBATCH {directive}" for directive in (*directives, *table.options)),
        *table.setup,
        'TMPDIR="$(mktemp -d)" || exit',
        "trap 'rm -rf \"$TMPDIR\"' EXIT",
        'export TMPDIR DASK_TEMPORARY_DIRECTORY="$TMPDIR"',
        "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'",
        f'{shlex.join(worker)} --name="ctcc-$SLURM_JOB_ID"',
    ]
    return "\n".join(lines) + "\n"


def credentials(security: Any) -> dict[str, str]:
    """As variables, which Slurm hands to the job. A file would need a shared folder."""
    return {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": security.tls_ca_file,
        "DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT": security.tls_worker_cert,
        "DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY": security.tls_worker_key,
    }


def _run(
    argv: list[str], text: str = "", environment: dict[str, str] | None = None
) -> "subprocess.CompletedProcess[str]":
    """In a session of its own, so that Ctrl-C cannot cut a submission or a cancellation short."""
    try:
        return subprocess.run(
            argv,
            input=text,
            env=environment,
            capture_output=True,
            errors="replace",
            timeout=_COMMAND_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(argv, 1, "", f"{argv[0]} does not answer.\n")
