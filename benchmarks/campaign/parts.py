"""The parts of the campaign that measure a bundled kernel."""

import math
import re
import tempfile
from pathlib import Path

from benchmarks.campaign.candidates import CANDIDATES
from benchmarks.campaign.measuring import Entries, measure_entries
from ctcc.errors import CtccError
from ctcc.toolchains.knobs import suits_any_unit
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuners.kernel_runs import kernel_command, wrapper_for
from ctcc.tuners.kernels import Kernel, Precision

_SMALLER = 0.8


def portfolio(general: bool) -> Entries:
    return {
        family: [entry for entry in entries if suits_any_unit(entry) == general]
        for family, entries in PORTFOLIO.items()
    }


def measure_kernel(kernel: Kernel, part: str, pairs: int) -> None:
    try:
        _measure_part(kernel, part, pairs)
    except CtccError as error:  # such as a baseline that is too fast to time on this machine
        print(f"  left out: {error}")


def _measure_part(kernel: Kernel, part: str, pairs: int) -> None:
    precision: Precision = "float" if part == "float" else "double"
    with tempfile.TemporaryDirectory() as scratch:
        command = kernel_command(kernel, precision, Path(scratch, kernel.name))
        sources = read_sources(wrapper_for(kernel), command)
        if part == "float":
            measure_entries(sources, _smaller(kernel), portfolio(general=True), pairs)
        else:
            entries = CANDIDATES if part == "candidates" else portfolio(general=part == "double")
            measure_entries(sources, Workloads(), entries, pairs)


def _smaller(kernel: Kernel) -> Workloads:
    size = re.search(r"size_argument\(argc, argv, (\d+),", kernel.path.read_text())
    return Workloads((f"{{}} {math.ceil(_SMALLER * int(size[1]))}",) if size else ())
