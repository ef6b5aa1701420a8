"""Whether this is no place for a background worker. The compile path asks: keep it lean and cheap."""

from __future__ import annotations

import os

from ctcc.switches import is_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Only variables that the tool sets while it builds, never those a maintainer keeps in a profile.
BUILDERS = {
    "DEB_HOST_ARCH": "a Debian package build",
    "RPM_PACKAGE_NAME": "an RPM package build",
    "RPM_BUILD_ROOT": "an RPM package build",
    "CONDA_BUILD": "a conda package build",
    "CIBUILDWHEEL": "a wheel build",
    "AUDITWHEEL_PLAT": "a wheel build",
    "PEP517_BUILD_BACKEND": "a wheel build",
    "_PYPROJECT_HOOKS_BUILD_BACKEND": "a wheel build",
    "SPACK_SHORT_SPEC": "a Spack package build",
    "FLATPAK_BUILDER_N_JOBS": "a Flatpak build",
    "CRAFT_PART_NAME": "a snap build",
    "HOMEBREW_FORMULA_PREFIX": "a Homebrew package build",
    "CI": "a CI job",
    "GITHUB_ACTIONS": "a CI job",
    "GITLAB_CI": "a CI job",
    "JENKINS_URL": "a CI job",
    "TEAMCITY_VERSION": "a CI job",
    "TF_BUILD": "a CI job",
    "CODEBUILD_BUILD_ID": "a CI job",
}
_SUBMIT_COMMANDS = ("sbatch", "qsub", "bsub")
_JOB_VARIABLES = ("SLURMD_NODENAME", "PBS_JOBID", "LSB_JOBID", "JOB_ID")
# Left by the daemons that run jobs.
_COMPUTE_NODE_FILES = (
    "run/slurmd.pid",
    "run/slurm/slurmd.pid",
    "var/spool/slurmd/cred_state",
    "var/spool/pbs/mom_priv/mom.lock",
    "var/spool/torque/mom_priv/mom.lock",
)


def runs_elsewhere(environ: Mapping[str, str], root: str = "/") -> str | None:
    """The reason, as words that can follow "this is", or None."""
    for variable, builder in BUILDERS.items():
        if is_set(variable, environ):
            return f"{builder} ({variable} is set)"
    if environ.get("NIX_BUILD_TOP") and not environ.get("IN_NIX_SHELL"):
        return "a Nix package build (NIX_BUILD_TOP is set)"
    command = None if _inside_job(environ) else _submit_command(environ.get("PATH", ""))
    if command and not _is_compute_node(root):
        return f"a cluster's login node ({command} is on PATH, and this is not a job)"
    return None


def _inside_job(environ: Mapping[str, str]) -> bool:
    if any(environ.get(variable) for variable in _JOB_VARIABLES):
        return True
    # salloc sets the job's number in a shell that stays on the login node.
    submit_host = environ.get("SLURM_SUBMIT_HOST", "").partition(".")[0]
    return bool(environ.get("SLURM_JOB_ID")) and submit_host != os.uname().nodename.partition(".")[0]


def _submit_command(path: str) -> str | None:
    for folder in dict.fromkeys(path.split(":")):
        # Under WSL these are Windows folders, where each look-up takes a millisecond.
        if folder.startswith("/") and not folder.startswith("/mnt/c/"):
            for command in _SUBMIT_COMMANDS:
                if os.access(f"{folder}/{command}", os.X_OK):
                    return command
    return None


def _is_compute_node(root: str) -> bool:
    if any(os.access(f"{root}/{name}", os.F_OK) for name in _COMPUTE_NODE_FILES):
        return True
    try:  # An ssh session on a compute node joins the job's control group without its variables.
        with open(f"{root}/proc/self/cgroup", "rb", buffering=0) as groups:
            return b"/job_" in groups.read()
    except OSError:
        return False
