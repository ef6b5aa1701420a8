"""The options under which a loop may become a call to code that was compiled apart.

That code is position-independent, follows the System V ABI, and has IEEE arithmetic. An option that is not
listed may ask for something else of every instruction in the unit.
"""

from __future__ import annotations

from ctcc.toolchains.gnu_options import OptionTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.compiler import Compiler

_EITHER_WAY, _AS_WRITTEN, _GCC_ONLY, _NEVER = "either way", "as written", "gcc only", "never"

_OPTIONS = OptionTable(
    {
        # `-fno-x` and `-mno-x` are looked up as `-fx` and `-mx`.
        _EITHER_WAY: """
            -fPIC -fpic -fPIE -fpie -fplt -fsemantic-interposition -fvisibility* -fcommon -ftls-model=*
            -fdirect-access-external-data -fgnu-unique -fweak -faddrsig -fident -fuse-init-array
            -fuse-cxa-atexit -ffunction-sections -fdata-sections -funique-section-names -fmerge-constants
            -fmerge-all-constants -fzero-initialized-in-bss -fkeep-* -ftoplevel-reorder -mtls-*

            -fstack-protector* -fstack-clash-protection -fcf-protection* -fhardened -ftrivial-auto-var-init=*
            -fstrict-flex-arrays* -fzero-init-padding-bits=* -mshstk -mcet-switch -mbranch-protection=*
            -fplugin=annobin -fplugin=gcc-annobin -fplugin-arg-annobin* -fplugin-arg-gcc-annobin*

            -fexceptions -fcxx-exceptions -frtti -funwind-tables* -fasynchronous-unwind-tables
            -fomit-frame-pointer -momit-leaf-frame-pointer -foptimize-sibling-calls -fdwarf2-cfi-asm

            -fstrict-aliasing -fwrapv -fwrapv-pointer -fstrict-overflow -fdelete-null-pointer-checks
            -fstrict-enums -flifetime-dse* -faggressive-loop-optimizations -ffinite-loops -fpointer-tbaa
            -fopenmp -fopenmp=* -fopenmp-simd -fopenmp-version=* -fmath-errno -ftrapping-math -ffp-contract=*

            -finline* -fearly-inlining -fpartial-inlining -findirect-inlining -funroll-all-loops -fpeel-loops
            -ftree-* -fslp-vectorize -fvect-cost-model* -fsimd-cost-model=* -falign-*
            -funswitch-loops -fsplit-loops -fsplit-paths -floop-interchange -floop-unroll-and-jam
            -fprefetch-loop-arrays -fpredictive-commoning -fgcse* -fipa-* -fschedule-* -fsched-* -fivopts
            -fif-conversion* -fmodulo-sched* -frename-registers -fweb -ftracer -freorder-* -fjump-tables
            -fcrossjumping -fcaller-saves -fdefer-pop -fexpensive-optimizations -fstrength-reduce -fforce-addr
            -fdevirtualize* -fvariable-expansion-in-unroller -fmove-loop-invariants -fconserve-stack
            -mbranches-within-32B-boundaries -mvzeroupper -mprefer-vector-width=* -mprefer-avx128
            -fmin-function-alignment=* -fext-dce -ffold-mem-offsets -flate-combine-instructions -fmalloc-dce*

            -flto* -ffat-lto-objects -fuse-linker-plugin -fwhole-program* -fsplit-lto-unit -fprofile-use*
            -fprofile-instr-use* -fprofile-instrument-use-path=* -fprofile-sample-use* -fprofile-correction
            -fprofile-partial-training -fprofile-dir=* -fauto-profile* -fbranch-probabilities

            -finput-charset=* -fexec-charset=* -fwide-exec-charset=* -fextended-identifiers -fchar8_t
            -fdollars-in-identifiers -fgnu89-inline -fgnu-keywords -fpermissive -fms-extensions -fconcepts*
            -fcoroutines* -fsized-deallocation -faligned-new* -faligned-allocation -fthreadsafe-statics
            -felide-constructors -foperator-names -ftemplate-* -fconstexpr-* -fbracket-depth* -fcheck-new
            -fimplicit-templates -fimplicit-inline-templates -fext-numeric-literals -flax-vector-conversions*
            -fexperimental-library -fassume-sane-operators-new-delete -flink-libatomic

            -fdebug-* -fvar-tracking* -feliminate-unused-debug-* -fstandalone-debug -flimit-debug-info
            -fmerge-debug-strings -fsplit-dwarf-inlining -fverbose-asm -fworking-directory -fpch-*
            -fcanon-prefix-map -fcanonical-system-headers -fprofile-prefix-map=* -fcoverage-prefix-map=*
            -fshow-* -fcaret-diagnostics* -fansi-escape-codes -fspell-checking -ftrack-macro-expansion*
            -fmacro-backtrace-limit* -ftabstop* -fintegrated-as -fintegrated-cc1 -ffile-reproducible

            -mfma -mfma4 -mf16c -mbmi -mbmi2 -mlzcnt -mpopcnt -mabm -madx -mmovbe -mcx16 -msahf -mcrc32 -maes
            -mvaes -mpclmul -mvpclmulqdq -msha -mgfni -mrdrnd -mrdseed -mprfchw -mfsgsbase -mfxsr -mxsave*
            -mxop -mtbm -mrtm -mclflushopt -mclwb -mamx-* -m3dnow* -moutline-atomics
        """,
        _AS_WRITTEN: """
            -march=* -mtune=* -mcpu=* -m64 -mmmx -msse* -mssse3 -mavx* -mfpmath=sse -mieee-fp -mred-zone
            -masm=att -mcmodel=small -mcmodel=medium -mlittle-endian -mabi=lp64 -mabi=sysv
            -funroll-loops -fvectorize -ftree-vectorize -ftree-loop-vectorize
            -fbuiltin -fasm -fhosted -fno-short-enums
            -fno-trapv -fno-fast-math -fno-unsafe-math-optimizations -fno-associative-math
            -fno-reciprocal-math -fno-finite-math-only -fsigned-zeros -fhonor-* -fno-rounding-math
            -fno-signaling-nans -fno-cx-limited-range -fno-non-call-exceptions -fno-sanitize*
            -fexcess-precision=* -ffloat16-excess-precision=* -fbfloat16-excess-precision=*
            -ffp-model=precise -ffp-exception-behavior=ignore
            --param=ssp-buffer-size=* --param=l1-cache-* --param=l2-cache-* --param=max-inline-*
            --param=inline-* --param=early-inlining-* --param=large-* --param=max-unroll* --param=vect-*
            --param=max-completely-peel* --param=ggc-* --param=max-vartrack-* --param=max-gcse-memory=*
            -mllvm=-inline* -mllvm=-unroll-* -mllvm=-force-vector-* -mllvm=-vectorize* -mllvm=-align-*
        """,
        # clang records the whole command line, with whatever ctcc has added to it.
        _GCC_ONLY: "-frecord-gcc-switches -grecord-gcc-switches",
        _NEVER: """-ftree-parallelize-loops* -msse2avx -msseregparm -frecord-command-line
            -grecord-command-line -gembed-source""",
    }
)
# These only repeat what the platform's ABI says.
_DEFAULT_CHAR = {
    "x86_64": ("-fsigned-char", "-fno-unsigned-char"),
    "aarch64": ("-funsigned-char", "-fno-signed-char"),
}


def is_ordinary(option: str, compiler: Compiler) -> bool:
    """`option` is one word: `--param=x=1`, `-mllvm=-x`."""
    if option in _DEFAULT_CHAR.get(compiler.architecture or "", ()):
        return True
    if verdict := _OPTIONS.get(option):
        return verdict != _NEVER and (verdict != _GCC_ONLY or compiler.family == "gcc")
    is_negative = option.startswith(("-fno-", "-mno-"))
    return is_negative and _OPTIONS.get(option[:2] + option[5:]) in (_EITHER_WAY, _GCC_ONLY, _NEVER)


def is_listed(option: str) -> bool:
    return _OPTIONS.get(option) is not None
