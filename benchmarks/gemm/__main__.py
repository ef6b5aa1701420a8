import argparse
import os
from pathlib import Path

from benchmarks import gemm
from benchmarks.gemm.guided import guided_against_exhaustive
from benchmarks.gemm.large import large_against_openblas
from benchmarks.gemm.lu import reused_against_direct
from benchmarks.gemm.measuring import Pieces
from benchmarks.gemm.openblas import against_openblas

PARTS = {
    "openblas": against_openblas,
    "large": large_against_openblas,
    "lu": reused_against_direct,
    "guided": guided_against_exhaustive,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=gemm.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--work", type=Path, default=Path("build/gemm-benchmark"))
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part called {unknown.pop()}")
    os.environ["CTCC_HOME"] = str(options.work.absolute() / "home")
    try:
        for part in options.parts or PARTS:
            PARTS[part](Pieces(options.work))
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted. The same command goes on from here.\n")


if __name__ == "__main__":
    main()
