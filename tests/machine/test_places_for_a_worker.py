"""No background worker starts in CI, in a package build or on a login node."""

import os

import pytest

from ctcc.machine.site import runs_elsewhere


@pytest.mark.parametrize(
    ("environ", "reason"),
    [
        ({"CI": "true"}, "CI job"),
        ({"CI": "false", "GITHUB_ACTIONS": "true"}, "GITHUB_ACTIONS"),
        ({"DEB_HOST_ARCH": "amd64"}, "Debian"),
        ({"RPM_BUILD_ROOT": "/b"}, "RPM"),
        ({"CONDA_BUILD": "1"}, "conda"),
        ({"_PYPROJECT_HOOKS_BUILD_BACKEND": "mesonpy"}, "wheel"),
        ({"SPACK_SHORT_SPEC": "zlib@1.3"}, "Spack"),
        ({"NIX_BUILD_TOP": "/build"}, "Nix"),
    ],
)
def test_ci_and_package_builds(environ, reason):
    assert reason in runs_elsewhere(environ)


@pytest.mark.parametrize(
    "environ",
    [
        {},
        {"CI": "False"},
        {"CI": "0"},
        {"CI": ""},
        {"CONDA_PREFIX": "/env", "SPACK_ROOT": "/spack", "DEB_BUILD_OPTIONS": "parallel=4"},
        {"NIX_BUILD_TOP": "/tmp", "IN_NIX_SHELL": "impure"},
    ],
)
def test_a_developers_own_shell(environ):
    assert runs_elsewhere(environ) is None


@pytest.mark.parametrize(
    ("variables", "files", "is_login_node"),
    [
        ({}, {"proc/self/cgroup": "0::/user.slice/session-4.scope\n"}, True),
        ({"SLURM_JOB_ID": "7", "SLURM_SUBMIT_HOST": os.uname().nodename}, {}, True),
        ({"SLURM_JOB_ID": "7"}, {}, False),
        ({"PBS_JOBID": "7.server"}, {}, False),
        ({}, {"run/slurmd.pid": "1"}, False),
        ({}, {"proc/self/cgroup": "0::/system.slice/slurmstepd.scope/job_7/step_extern\n"}, False),
    ],
    ids=["login", "salloc-shell", "slurm-job", "pbs-job", "runs-slurmd", "ssh-into-a-job"],
)
def test_a_host_with_a_scheduler(machine_root, variables, files, is_login_node):
    root = machine_root(files=files | {"bin/sbatch": ""})
    (root / "bin/sbatch").chmod(0o755)
    reason = runs_elsewhere({"PATH": f"{root}/none::{root}/bin"} | variables, str(root))
    assert ("login node" in reason) if is_login_node else (reason is None)
