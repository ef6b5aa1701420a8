"""CPUs on which a microcode fix made some code slow, which -mtune does not avoid.

Each compiler's table spells these under WORKAROUNDS.
"""

_SKYLAKES = ("skylake", "skylake-avx512", "cascadelake")

# The CPUs are named as for -mtune.
ERRATA = {
    # Intel's "jump conditional code" erratum: a jump that touches a 32-byte boundary is decoded every time.
    "split_jumps": _SKYLAKES,
    # "Gather data sampling": a gather is now slower than loading each element.
    "slow_gathers": (*_SKYLAKES, "cooperlake", "icelake-client", "icelake-server", "tigerlake", "rocketlake"),
}
