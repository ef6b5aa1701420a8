import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from benchmarks import packages
from benchmarks.packages import logs
from benchmarks.packages.building import Build, build, install_dependencies
from benchmarks.real_programs.debian import source_tree, version_of
from benchmarks.real_programs.workspace import CTCC_FOR, print_table, product_digest
from ctcc.atomic import write_atomically
from ctcc.locations import cache_folder

_SIDES = ("plain", "ctcc")
_HEADINGS = ("Package", "Version", "Languages", "Tests", "Warnings", "Verdict lines")


def main() -> int:
    options = _options()
    work, names = options.work, options.names
    bases = {"plain": "", "ctcc": f"{options.ctcc} {product_digest()}"}

    def saved(name: str, side: str) -> Build | None:
        path = work / "results" / side / f"{name}.json"
        result = msgspec.json.decode(path.read_bytes(), type=Build) if path.exists() else None
        return result if result and result.basis == bases[side] else None

    def run(name: str) -> None:
        for side in due[name]:
            result = build(name, work, options.ctcc if side == "ctcc" else None, bases[side])
            folder = work / "results" / side
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.log").write_text(result.log)
            write_atomically(str(folder / f"{name}.json"), msgspec.json.encode(result))
            print(f"{name}, {side}: {logs.outcome(result)}, {result.cpu_seconds:.0f} s", file=sys.stderr)

    sides = [options.only] if options.only else _SIDES
    due = {name: [side for side in sides if options.redo or not saved(name, side)] for name in names}
    install_dependencies([source_tree(name, work) for name in names if due[name]])
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(run, names))
    return _report({name: (saved(name, "plain"), saved(name, "ctcc")) for name in names}, work)


def _options() -> argparse.Namespace:
    listed = Path(__file__).with_name("packages.txt").read_text().split()
    parser = argparse.ArgumentParser(
        description=packages.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=listed, help="default: all in packages.txt")
    parser.add_argument("--only", choices=_SIDES, help="build one side, and compare with the saved other")
    parser.add_argument("--ctcc", type=_absolute, default=CTCC_FOR["gcc"], help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1, help="packages to build at once (default: 1)")
    parser.add_argument("--redo", action="store_true", help="ignore saved builds")
    parser.add_argument(
        "--work", type=_absolute, default=f"{cache_folder()}-packages", help="default: %(default)s"
    )
    return parser.parse_args()


def _absolute(text: str) -> Path:
    return Path(text).absolute()


def _report(results: dict[str, tuple[Build | None, Build | None]], work: Path) -> int:
    rows, problems = [], []
    for name, (plain, wrapped) in results.items():
        builds = {side: each for side, each in zip(_SIDES, (plain, wrapped), strict=True) if each}
        found = [f"{side}: {fault}" for side, each in builds.items() for fault in logs.faults(each)]
        found += logs.differences(plain, wrapped) if plain and wrapped else []
        problems += [f"- {name}: {line}" for line in found]
        first = plain or wrapped
        assert first
        rows.append(
            (
                name,
                version_of(source_tree(name, work)),
                ", ".join(sorted(first.compiles)),
                logs.outcome(first),
                *(read(first.log).total() for read in (logs.warnings, logs.verdicts)),
                *((sum(wrapped.compiles.values()), wrapped.nests) if wrapped else ("", "")),
                "NO" if found else "yes" if plain and wrapped else "not compared",
            )
        )
    print_table((*_HEADINGS, "Compiles through ctcc", "Nests", "Agrees"), rows)
    print(*problems, f"{sum(row[-1] == 'yes' for row in rows)} of {len(rows)} packages agree.", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
