"""The hot files of real programs. One file gets the settings, and the rest stay as gcc -O2 builds them."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from benchmarks.campaign.measuring import Entries, measure_entries
from benchmarks.real_programs.building import build_and_test, saved_outcome
from benchmarks.real_programs.inputs import generated_inputs
from benchmarks.real_programs.workspace import build_folder
from ctcc import cache
from ctcc.tuners.file.request import FileRecords, Workloads, read_sources
from ctcc.tuners.project.hot import working_in

_SCRIPTS = Path(__file__).resolve().parents[1] / "real_programs/scripts"


@dataclass(frozen=True, kw_only=True)
class Program:
    sources: tuple[str, ...]  # patterns
    left_out: tuple[str, ...] = ()
    flags: str = ""
    hot: tuple[str, ...]
    run: str  # shell text, in a folder with `inputs` and `scripts`


# The other real programs are kept for evaluation.
PROGRAMS = {
    "lua5.4": Program(
        sources=("src/*.c",),
        left_out=("luac.c",),
        flags="-std=gnu99 -DLUA_USE_LINUX",
        hot=("lvm.c", "lstrlib.c"),
        run="head -c 300000 inputs/words.txt | {} scripts/concordance.lua",
    ),
    "bzip2": Program(
        sources=("bz*.c", "*table.c", "*compress.c", "blocksort.c", "huffman.c"),
        left_out=("bzip2recover.c",),
        hot=("blocksort.c", "compress.c"),
        run="head -c 600000 inputs/words.txt | {} -9",
    ),
    "zopfli": Program(
        sources=("src/zopfli/*.c",), hot=("lz77.c", "squeeze.c"), run="{} -c inputs/planted.cnf"
    ),
    "lame": Program(
        sources=("libmp3lame/*.c", "libmp3lame/vector/*.c", "mpglib/*.c", "frontend/*.c"),
        left_out=("mp3rtp.c", "rtp.c", "mp3x.c", "gtkanal.c", "gpkplotting.c", "amiga_mpega.c"),
        flags="-DHAVE_CONFIG_H -I. -Iinclude -Ilibmp3lame -Impglib -lncurses",
        hot=("takehiro.c", "psymodel.c", "quantize.c"),
        run="head -c 400000 inputs/tones.wav | {} --quiet -b128 - -",
    ),
}


def measure_hot_files(name: str, work: Path, entries: Entries, pairs: int) -> None:
    program = PROGRAMS[name]
    if not saved_outcome(name, "gcc", work):
        build_and_test(name, "gcc", work)  # for the headers that its configuration writes
    tree = build_folder(work, name, "gcc") / "tree"
    files = sorted({path for pattern in program.sources for path in tree.glob(pattern)})
    flags = [f"-I{tree / word[2:]}" if word.startswith("-I") else word for word in program.flags.split()]
    with tempfile.TemporaryDirectory() as scratch, working_in(scratch):
        Path("inputs").symlink_to(generated_inputs(work))
        Path("scripts").symlink_to(_SCRIPTS)
        objects = {path: f"{n}.o" for n, path in enumerate(files) if path.name not in program.left_out}
        commands = [
            ["gcc", "-O2", "-w", *flags, "-c", str(path), "-o", made] for path, made in objects.items()
        ]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(subprocess.check_call, commands))
        for hot in (path for path in objects if path.name in program.hot):
            print(name, hot.name, flush=True)
            others = [made for path, made in objects.items() if path != hot]
            sources = read_sources("ctcc", ["-O2", "-w", str(hot), *others, *flags, "-lm", "-o", name])
            workloads = Workloads((program.run,))
            records = FileRecords(sources, workloads)
            # A program's files are one family, which cross-validation must not split.
            records.experiment = replace(records.experiment, program=cache.digest(name))
            measure_entries(sources, workloads, entries, pairs, records)
