"""Compiles the launcher when the package is built."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_REMEDY = "Install gcc or clang with the C library's headers, or name a C compiler in CC."


class LauncherHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sources = Path(self.root, "launcher")
        self._scratch = tempfile.TemporaryDirectory(prefix="ctcc-build-")
        built = Path(self._scratch.name)
        _compile(sorted(sources.glob("*.c")), built / "ctcc")
        shutil.copy(built / "ctcc", built / "ctcc++")
        script = (sources / "ctcc-python").read_text()
        if version == "editable":
            script = script.replace("CHECKOUT = None", f"CHECKOUT = {self.root!a}")
        (built / "ctcc-python").write_text(script)
        (built / "ctcc-python").chmod(0o755)
        build_data["shared_scripts"] |= {str(path): path.name for path in built.iterdir()}
        # The launcher does not link to Python, so the wheel suits every version of it.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _compile(sources: list[Path], program: Path) -> None:
    """The user's CC may be the very ctcc that is being replaced, and broken."""
    named = shlex.split(os.environ.get("CC", ""))
    flags = [word for name in ("CFLAGS", "LDFLAGS") for word in shlex.split(os.environ.get(name, ""))]
    messages = ""
    for compiler in (named, ["cc"], ["gcc"], ["clang"]):
        if compiler and shutil.which(compiler[0]):
            command = [*compiler, "-std=gnu11", "-O2", *flags, *map(str, sources), "-o", str(program)]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if not result.returncode:
                return
            messages = messages or result.stderr
    raise SystemExit(f"{messages}Cannot compile ctcc's launcher. {_REMEDY}")
