import os
import re
import subprocess
from pathlib import Path

import archspec.cpu
import pytest

from ctcc.errors import CtccError
from ctcc.machine.detect import detect_hardware, hardware_named, read_hardware
from ctcc.machine.hardware import Cache, Hardware, NumaNode

CPUS = frozenset(range(96))
CACHE = "sys/devices/system/cpu/cpu0/cache"
ARCHSPEC_RECORDINGS = Path(archspec.__file__).parent / "json/tests/targets"


@pytest.mark.parametrize(
    ("name", "architecture", "expected"),
    [
        ("zen4-guest", "x86_64", ("zen4", 4, 512, ("znver4", "znver3"))),
        ("cascadelake-server", "x86_64", ("cascadelake", 4, 512, ("cascadelake", "skylake-avx512"))),
        ("kvm64-guest", "x86_64", ("x86_64", 1, 128, ())),
        ("neoverse-v1", "aarch64", ("neoverse_v1", 0, 256, ("neoverse-v1", "neoverse-n1"))),
        ("thunderx-two-sockets", "aarch64", ("aarch64", 0, 128, ("thunderxt88",))),
    ],
)
def test_the_cpu_is_identified(machine_root, name, architecture, expected):
    found = read_hardware(machine_root(name), architecture, CPUS)
    assert (found.microarchitecture, found.x86_level, found.vector_bits, found.tune_names[:2]) == expected
    assert Hardware.from_json(found.to_json()) == found


def test_archspecs_recordings_get_the_names_archspec_gives_them(machine_root):
    compared = 0
    for recording in ARCHSPEC_RECORDINGS.glob("linux-*"):
        target = archspec.cpu.TARGETS.get(recording.name.rpartition("-")[2])
        if target and target.vendor != "generic" and target.family.name in ("x86_64", "aarch64"):
            root = machine_root(files={"proc/cpuinfo": recording.read_text()})
            assert read_hardware(root, target.family.name, CPUS).microarchitecture == target.name
            compared += 1
    assert compared >= 20


@pytest.mark.parametrize(
    ("hidden", "level", "bits"),
    [(r"avx512\w*", 3, 256), (r"avx\w*", 2, 128), ("movbe", 2, 512), ("popcnt", 1, 512)],
)
def test_the_level_follows_the_flags_not_the_name(machine_root, hidden, level, bits):
    root = machine_root("zen4-guest")
    cpuinfo = root / "proc/cpuinfo"
    cpuinfo.write_text(re.sub(rf" {hidden}\b", "", cpuinfo.read_text()))
    found = read_hardware(root, "x86_64", CPUS)
    assert (found.x86_level, found.vector_bits) == (level, bits)


def test_only_flags_that_every_core_has_count(machine_root):
    first = (machine_root("zen4-guest") / "proc/cpuinfo").read_text()
    root = machine_root(files={"proc/cpuinfo": first + "\n" + first.replace(" avx512f", "")})
    assert read_hardware(root, "x86_64", CPUS).x86_level == 3


def test_the_kernels_sve_length_wins_over_the_name(machine_root):
    root = machine_root("neoverse-v1", {"proc/sys/abi/sve_default_vector_length": "16\n"})
    assert read_hardware(root, "aarch64", CPUS).vector_bits == 128


def test_caches_and_nodes_of_a_two_socket_server(machine_root):
    found = read_hardware(machine_root("cascadelake-server"), "x86_64", CPUS)
    assert found.data_cache(1) == Cache(1, "data", 32768, 8, 64)
    assert found.data_cache(3) == Cache(3, "unified", 36608 * 1024, 11, 64)
    assert found.numa_nodes[1] == NumaNode(1, (*range(24, 48), *range(72, 96)))
    wanted = {"l2_kib": 1024, "l2_ways": 16, "cores": 96, "numa_nodes": 2, "has_fma": 1, "has_sve": 0}
    assert wanted.items() <= found.properties().items()


def test_caches_without_sizes_and_nodes_without_cpus(machine_root):
    root = machine_root("thunderx-two-sockets", {"sys/devices/system/node/node2/cpulist": "\n"})
    found = read_hardware(root, "aarch64", CPUS)
    assert found.data_cache(2) == Cache(2, "unified", 0, 0, 0)
    assert found.numa_nodes == (NumaNode(0, tuple(range(48))), NumaNode(1, tuple(range(48, 96))))


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64", "s390x"])
def test_a_machine_without_proc_or_sys_is_a_generic_one(tmp_path, architecture):
    found = read_hardware(tmp_path, architecture, frozenset({2, 3}))
    assert (found.microarchitecture, found.cores, found.caches) == (architecture, 2, ())
    assert found.numa_nodes == (NumaNode(0, (2, 3)),)
    assert found.properties().keys() == hardware_named("zen4").properties().keys()


@pytest.mark.parametrize("junk", [b"", b"-1\n", b"\xff\x00:\n", b"9" * 5000, b"0-99999999", b"99999999999G"])
def test_any_one_odd_file_still_gives_a_valid_description(machine_root, junk):
    root = machine_root("zen4-guest")
    for path in [path for path in root.rglob("*") if path.is_file() and path.parent.name[-1] not in "123"]:
        sound = path.read_bytes()
        path.write_bytes(junk)
        found = read_hardware(root, "x86_64", CPUS)
        assert found.data_cache(2).size_bytes == 1 << 20
        assert Hardware.from_json(found.to_json()) == found
        path.write_bytes(sound)


def test_the_key_follows_the_cpu_and_its_caches_but_not_the_core_count(machine_root):
    key = read_hardware(machine_root("zen4-guest"), "x86_64", CPUS).key()
    assert read_hardware(machine_root("zen4-guest"), "x86_64", frozenset({0})).key() == key
    bigger_cache = machine_root("zen4-guest", {f"{CACHE}/index3/size": "98304K"})
    assert read_hardware(bigger_cache, "x86_64", CPUS).key() != key


@pytest.mark.needs("gcc")
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="compares x86 macros")
def test_this_machine_agrees_with_gccs_own_detection():
    macros = subprocess.check_output(["gcc", "-march=native", "-dM", "-E", "-xc", os.devnull], text=True)
    found = detect_hardware(with_gpus=False)
    for extension in ("sse4_2", "avx", "avx2", "fma", "avx512f", "avx512vl"):
        assert (extension in found.vector_extensions) == (f"__{extension.upper()}__" in macros)
    assert 1 <= found.cores <= len(os.sched_getaffinity(0))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("zen3", ("zen3", 3, ("znver3",))),
        ("znver3", ("zen3", 3, ("znver3",))),
        ("Skylake-AVX512", ("skylake_avx512", 4, ("skylake-avx512",))),
        ("icelake-server", ("icelake", 4, ("icelake-server",))),
        ("sandybridge", ("sandybridge", 2, ("sandybridge",))),
        ("x86-64-v3", ("x86_64_v3", 3, ())),
        ("neoverse-n1", ("neoverse_n1", 0, ("neoverse-n1",))),
        ("thunderx2t99", ("thunderx2", 0, ("thunderx2t99",))),
        ("armv8.2-a", ("armv8.2a", 0, ())),
    ],
)
def test_a_cpu_by_name(name, expected):
    found = hardware_named(name)
    assert (found.microarchitecture, found.x86_level, found.tune_names[:1]) == expected


def test_every_archspec_name_stands_for_itself():
    for name in archspec.cpu.TARGETS:
        assert Hardware.from_json(hardware_named(name).to_json()).microarchitecture == name


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(CtccError, match=r"'haswel' is not a CPU.*haswell"):
        hardware_named("haswel")


def test_only_vector_extensions_are_listed(machine_root):
    root = machine_root(files={"proc/cpuinfo": "flags : sse sse2 pni smep sme ssbd avx fsrm\n"})
    assert read_hardware(root, "x86_64", CPUS).vector_extensions == ("avx", "sse", "sse2", "sse3")
