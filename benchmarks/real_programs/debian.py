"""Debian's source packages, fetched without touching the system's apt settings."""

import getpass
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path


def install_missing(packages: Iterable[str]) -> None:
    missing = [package for package in sorted(set(packages)) if not _is_installed(package)]
    if missing:
        command = ["apt-get", "install", "-qq", "--no-install-recommends", *missing]
        if subprocess.run(command, check=False).returncode:
            raise SystemExit(f"Some Debian packages are missing. Run as root: {' '.join(command)}")


def source_tree(package: str, work: Path) -> Path:
    """The package unpacked, with Debian's patches applied. Fetched once; build in a copy."""
    tree = work / "sources" / package
    if not tree.exists():
        tree.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
            command = [*_private_apt(work / "apt"), "source", package]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            (unpacked,) = (path for path in Path(scratch).iterdir() if path.is_dir())
            unpacked.rename(tree)
    return tree


def upstream_tree(package: str, work: Path) -> Path:
    """The authors' archive of the package unpacked, without Debian's patches."""
    tree = work / "upstream" / package
    if not tree.exists():
        tree.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
            command = [*_private_apt(work / "apt"), "source", "--tar-only", package]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            (archive,) = Path(scratch).iterdir()
            subprocess.run(["tar", "xf", archive], cwd=scratch, check=True)
            (unpacked,) = (path for path in Path(scratch).iterdir() if path.is_dir())
            unpacked.rename(tree)
    return tree


def version_of(tree: Path) -> str:
    command = ["dpkg-parsechangelog", "--show-field", "Version"]
    return subprocess.check_output(command, cwd=tree, text=True, stderr=subprocess.DEVNULL).strip()


def _is_installed(package: str) -> bool:
    command = ["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", package]
    return "installed" in subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()


def _private_apt(state: Path) -> list[str]:
    """An apt-get command that knows the source packages of the system's own Debian mirror."""
    settings = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state / "cache",
        "APT::Sandbox::User": getpass.getuser(),
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    if not any(state.glob("lists/*_Sources*")):
        for folder in ("lists/partial", "cache"):
            (state / folder).mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text(_source_lines())
        subprocess.run([*apt, "update"], check=True)
    return apt


def _source_lines() -> str:
    line = "deb-src $(REPO_URI) $(RELEASE) main"
    command = ["apt-get", "indextargets", "--format", line, "Origin: Debian", "Identifier: Packages"]
    lines = sorted(set(subprocess.check_output(command, text=True).splitlines()))
    if not lines:
        raise SystemExit("apt knows no Debian mirror. This benchmark needs Debian; run apt-get update first.")
    return "\n".join(lines) + "\n"
