"""The builds of OpenBLAS on this machine, each with every kernel that the CPU can run.

An OpenBLAS older than the CPU falls back to a slow kernel, and beating that would prove nothing.
"""

import ctypes.util
import os
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from ctcc.machine.hardware import Hardware
from ctcc.tuners.gemm.shapes import Dtype

# Values of OPENBLAS_CORETYPE, and the vector extension that each needs.
_KERNELS = {"Haswell": "avx2", "Zen": "avx2", "SkylakeX": "avx512vl", "Cooperlake": "avx512_bf16"}


@dataclass(frozen=True)
class Blas:
    """A shared library with CBLAS's GEMM, under names that its packager may have changed."""

    path: str
    prefix: str = ""
    suffix: str = ""  # 64_ where its integers are that wide
    kernel: str = ""  # empty for its own choice

    def arguments(self, dtype: Dtype) -> list[str]:
        symbol = f"{self.prefix}cblas_{'d' if dtype == 'double' else 's'}gemm{self.suffix}"
        return [f"library={self.path}", f"symbol={symbol}", f"integer_bytes={8 if self.suffix else 4}"]

    def describing_arguments(self) -> list[str]:
        return [f"{name}={self.prefix}openblas_get_{name}{self.suffix}" for name in ("config", "corename")]

    def environment(self, threads: int) -> dict[str, str]:
        """Without the user's own settings of OpenBLAS, which could hold it to a slow kernel."""
        kept = {
            name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS_", "GOTO"))
        }
        chosen = {"OPENBLAS_CORETYPE": self.kernel} if self.kernel else {}
        return kept | chosen | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(threads)}


def installed_openblas(hardware: Hardware) -> list[Blas]:
    """The system's, and the one in numpy's wheel. Some may turn out not to load."""
    system = ctypes.util.find_library("openblas")
    builds = [Blas(system)] if system else []
    if (numpy := find_spec("numpy")) and numpy.origin:
        for path in sorted(Path(numpy.origin).parent.with_name("numpy.libs").glob("lib*openblas*.so*")):
            builds.append(Blas(str(path), "scipy_" * ("scipy" in path.name), "64_" * ("64_" in path.name)))
    usable = [name for name, needs in _KERNELS.items() if needs in hardware.vector_extensions]
    return [replace(build, kernel=kernel) for build in builds for kernel in ("", *usable)]
