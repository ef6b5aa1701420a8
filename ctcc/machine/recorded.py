"""ARM64 machines that CTCC_TARGET can name, from listings that their owners have published.

None was recorded by ctcc. What a listing does not show is left unknown, and one core is assumed.
"""

from typing import NamedTuple

from ctcc.machine.cpu import arm_cpu
from ctcc.machine.hardware import Cache, Hardware, NumaNode

_CRYPTO = "fp asimd evtstrm aes pmull sha1 sha2 crc32"
_N1 = f"{_CRYPTO} atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp ssbs"
_V1 = (
    f"{_N1} jscvt fcma sha3 sm3 sm4 sha512 sve asimdfhm dit uscat ilrcpc flagm paca pacg dcpodp"
    " svei8mm svebf16 i8mm bf16 dgh rng"
)
_LEVELS = ((1, "data"), (1, "instruction"), (2, "unified"), (3, "unified"))


class _Listing(NamedTuple):
    implementer: str
    part: str
    features: str
    cpus_by_node: tuple[int, ...] = ()
    cache_kib: tuple[int, ...] = ()  # in the order of _LEVELS


RECORDED = {
    # https://github.com/util-linux/util-linux/issues/392, 2017
    "thunderx-two-sockets": _Listing("0x43", "0x0a1", f"{_CRYPTO} atomics", (48, 48), (32, 78, 16384)),
    # https://github.com/intel/isa-l/issues/75, 2019
    "xgene-server": _Listing("0x50", "0x000", "fp asimd evtstrm cpuid"),
    # A Jetson Nano: https://github.com/hrw/arm-socs-table/issues/91, 2023
    "cortex-a57-jetson": _Listing("0x41", "0xd07", f"{_CRYPTO} cpuid", (4,)),
    # An Azure guest: https://github.com/archspec/archspec-json/issues/41, 2022
    "neoverse-n1-altra": _Listing("0x41", "0xd0c", _N1, (64,), (64, 64, 1024, 32768)),
    # archspec's recording linux-amazon-neoverse_v1. The 256-bit SVE is the core's design, not in the listing.
    "neoverse-v1-graviton": _Listing("0x41", "0xd40", _V1),
}


def recorded_machine(name: str) -> Hardware:
    listing = RECORDED[name]
    hardware = arm_cpu(listing.implementer, listing.part, set(listing.features.split()))
    hardware.caches = tuple(
        Cache(level, kind, kib << 10, 0, 0)
        for (level, kind), kib in zip(_LEVELS, listing.cache_kib, strict=False)
    )
    counts = listing.cpus_by_node
    hardware.cores = sum(counts) or 1
    hardware.numa_nodes = tuple(
        NumaNode(node, tuple(range(sum(counts[:node]), sum(counts[: node + 1]))))
        for node in range(len(counts))
    )
    return hardware
