"""What ctcc costs in time and memory, beside the plain compiler and ccache. Run it on a quiet machine."""

import tempfile
from pathlib import Path

from benchmarks.cost.builds import NAMES, print_builds
from benchmarks.cost.pass_through import print_pass_through
from benchmarks.cost.scaling import print_scaling
from benchmarks.numerical.trees import FAMILIES
from benchmarks.real_programs.workspace import argument_parser

PARTS = ("pass-through", "scaling", "builds")


def main() -> None:
    parser = argument_parser(__doc__, NAMES)
    parser.add_argument("--part", choices=PARTS, action="append", help="default: all")
    parser.add_argument("--only", choices=FAMILIES, help="build with just this compiler")
    parser.add_argument("--rounds", type=int, default=1, help="of whole builds")
    options = parser.parse_args()
    parts = options.part or PARTS
    with tempfile.TemporaryDirectory() as scratch:
        if "pass-through" in parts:
            print_pass_through(Path(scratch))
        if "scaling" in parts:
            print_scaling(Path(scratch))
    for family in ([options.only] if options.only else FAMILIES) if "builds" in parts else ():
        print_builds(options.programs, family, options.rounds, options.work)


if __name__ == "__main__":
    main()
