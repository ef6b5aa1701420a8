import re
import shutil
import subprocess

import pytest

from ctcc.errors import CtccError
from ctcc.machine.detect import hardware_named, read_hardware
from ctcc.machine.hardware import Hardware, NumaNode
from ctcc.machine.recorded import RECORDED
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.spelling import Speller

GCC = pytest.param(["aarch64-linux-gnu-gcc"], marks=pytest.mark.needs("aarch64-linux-gnu-gcc"), id="gcc")
CLANG = pytest.param(
    ["clang-19", "--target=aarch64-linux-gnu"], marks=pytest.mark.needs("clang-19"), id="clang"
)
CPU_OF = {
    "thunderx-two-sockets": "thunderxt88",
    "xgene-server": "xgene1",
    "cortex-a57-jetson": "cortex-a57",
    "neoverse-n1-altra": "neoverse-n1",
    "neoverse-v1-graviton": "neoverse-v1",
}
LOOP = "void add(int n, double *restrict a, double *restrict b) { for (int i = 0; i < n; i++) a[i] += b[i]; }"


def speller(command, machine):
    return Speller(identify([shutil.which(command[0]), *command[1:]]), hardware_named(machine))


def assembly(command, machine, **settings):
    flags = speller(command, machine).flags({"level": "3"} | settings)
    return subprocess.check_output([*command, *flags, "-S", "-o-", "-xc", "-"], input=LOOP, text=True)


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_machine_is_what_detection_finds_on_it(machine_root, name):
    listing, named = RECORDED[name], hardware_named(name.upper())
    cpuinfo = (
        f"Features : {listing.features}\nCPU implementer : {listing.implementer}\nCPU part : {listing.part}"
    )
    found = read_hardware(machine_root(files={"proc/cpuinfo": cpuinfo}), "aarch64", frozenset({0}))
    assert found.tune_names[0] == named.tune_names[0] == CPU_OF[name]
    assert Hardware.from_json(named.to_json()) == named


def test_the_thunderx_has_two_nodes_of_48_cores():
    machine = hardware_named("thunderx-two-sockets")
    assert machine.numa_nodes == (NumaNode(0, tuple(range(48))), NumaNode(1, tuple(range(48, 96))))
    assert {
        "cores": 96,
        "numa_nodes": 2,
        "l2_kib": 16384,
        "has_fma": 1,
    }.items() <= machine.properties().items()


@pytest.mark.parametrize("name", ["thunderx", "xgene1", "cortex-a57"])
def test_a_core_can_be_named_alone(name):
    assert hardware_named(name).tune_names == (name,)


def test_a_misspelt_machine_gets_a_suggestion():
    with pytest.raises(CtccError, match="such as thunderx-two-sockets"):
        hardware_named("thunderx-2-sockets")


@pytest.mark.parametrize("command", [GCC, CLANG])
def test_each_compiler_is_told_the_core_if_it_knows_it(command):
    for name, cpu in CPU_OF.items():
        known = cpu != "xgene1" or "gcc" in command[0]
        flags = speller(command, name).flags
        assert flags({"target": "full"}) == [f"-mcpu={cpu}"] * known


@pytest.mark.parametrize("command", [GCC, CLANG])
def test_the_vector_width_chooses_between_neon_and_sve(command):
    neon, sve = (
        assembly(command, "neoverse-v1-graviton", target="full", vector_width=bits) for bits in ("128", "256")
    )
    assert re.search(r"fadd\s+v\d+\.2d", neon) and not re.search(r"fadd\s+z", neon)
    assert re.search(r"fadd\s+z\d+\.d", sve)
    for machine, bits in (("neoverse-v1-graviton", "512"), ("neoverse-n1-altra", "256"), ("xgene1", "128")):
        assert speller(command, machine).spell("vector_width", {"vector_width": bits}) is None


@pytest.mark.parametrize("command", [GCC, CLANG])
def test_the_prefetch_knob_emits_prefetches(command):
    assert "prfm" not in assembly(command, "cortex-a57-jetson", target="full")
    assert "prfm" in assembly(command, "cortex-a57-jetson", target="full", prefetch="on")
