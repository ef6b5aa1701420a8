"""Traits of gcc's and clang's options. A name ending in `*` stands for every option that starts so."""

from ctcc.toolchains.invocation import Role
from ctcc.toolchains.reasons import Reason

DEPENDENCY_OPTIONS = ("-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ", "-Wp,-M")


class Trait:
    DEBUG_INFO = "debug-info"
    VERBOSE = "verbose"
    CROSS = "cross"
    SHARED = "shared"
    OPENMP = "openmp"
    FREE_FUSION = "free-fusion"
    SIDE_FILES = "side-files"


class OptionTable:
    """Looks an option up by its exact name, or else by its longest prefix."""

    def __init__(self, rows: dict[str, str]) -> None:
        names = {name: value for value, text in rows.items() for name in text.split()}
        self._exact = {name: value for name, value in names.items() if name[-1] != "*"}
        self._by_prefix = {name[:-1]: value for name, value in names.items() if name[-1] == "*"}
        self._prefixes = tuple(self._by_prefix)

    def get(self, option: str) -> str | None:
        if option in self._exact:
            return self._exact[option]
        if not option.startswith(self._prefixes):
            return None
        return self._by_prefix[max(filter(option.startswith, self._prefixes), key=len)]


TAKES_OPERAND = frozenset(
    """-o -x -D -U -I -L -l -A -B -F -T -u -z -e -MF -MT -MQ -MJ -include -imacros -include-pch -isystem
    -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -imultiarch -iframework
    -iwithsysroot -isystem-after -cxx-isystem -ivfsoverlay -Xlinker -Xassembler -Xpreprocessor -Xclang
    -Xanalyzer -Xopenmp-target -Xcuda-ptxas -Xcuda-fatbinary -Xarch_host -Xarch_device -Xoffload-linker
    -mllvm -target -arch -framework -rpath -specs -wrapper -aux-info -dumpbase -dumpbase-ext -dumpdir
    -gcc-toolchain -resource-dir -working-directory -serialize-diagnostics -dependency-file -Tbss -Tdata
    -Ttext -fdebug-compilation-dir -mthread-model -gen-cdb-fragment-path --param --sysroot --specs --config
    --serialize-diagnostics --output --language --include --imacros --define-macro --undefine-macro
    --include-directory --library-directory --for-linker --for-assembler --std -J
    -fintrinsic-modules-path --assert --dump --dumpbase --dumpbase-ext --dumpdir --embed-directory --entry
    --force-link --include-directory-after --include-prefix --include-with-prefix --include-with-prefix-after
    --include-with-prefix-before --machine --output-pch --prefix --print-file-name --print-prog-name -R -h
    --analyzer-output --dyld-prefix --no-system-header-prefix --system-header-prefix --rtlib --stdlib
    --vfsoverlay -vfsoverlay -stdlib++-isystem -iframeworkwithsysroot -iapinotes-modules -Xclangas -G -b
    -ccc-gcc-name -ccc-install-dir -dependency-dot -module-dependency-dir -fmodule-implementation-of
    -fmodules-user-build-path -fnew-alignment -ftrapv-handler -meabi -mmlir -object-file-name -undefined
    -install_name -current_version -compatibility_version -exported_symbols_list -force_load -dsym-dir
    -darwin-target-variant -darwin-target-variant-triple -arcmt-migrate-report-output -ccc-arcmt-migrate
    -ccc-objcmt-migrate -fexperimental-openacc-macro-override -fxray-instruction-threshold -hlsl-entry
    -validator-version -Hd -Hf -Xf -copyext -dialect -preprocess -truncate""".split()  # noqa: SIM905
)

# Long spellings of options that matter here.
ALIASES = {
    "--output": "-o",
    "--language": "-x",
    "--include": "-include",
    "--compile": "-c",
    "--assemble": "-S",
    "--preprocess": "-E",
    "--dependencies": "-M",
    "--user-dependencies": "-MM",
    "--write-dependencies": "-MD",
    "--write-user-dependencies": "-MMD",
    "--optimize": "-O",
    "--debug": "-g",
    "--verbose": "-v",
    "--shared": "-shared",
    "--save-temps": "-save-temps",
    "--for-linker": "-Wl,",
    "--for-assembler": "-Wa,",
    "--comments": "-C",
    "--comments-in-macros": "-CC",
    "--no-line-commands": "-P",
    "--print-missing-file-dependencies": "-MG",
    "--trace-includes": "-H",
    "--library-directory": "-L",
    "--force-link": "-u",
    "--entry": "-e",
    "--no-standard-libraries": "-nostdlib",
    "--profile": "-p",
    **{f"-{name}": name for name in ("-dumpbase", "-dumpbase-ext", "-dumpdir", "-save-stats", "-time")},
    **{f"-{name}": name for name in ("-pie", "-static", "-static-pie", "-traditional", "-traditional-cpp")},
}

ROLES = OptionTable(
    {
        Role.OUTPUT: "-o*",
        Role.LANGUAGE: "-x*",
        Role.LEVEL: "-O*",
        Role.STAGE: "-c -S -emit-llvm --",
        Role.SIDE_OUTPUT: """-MD -MMD -MF* -MT* -MQ* -MP -MG -MJ* -save-temps* -aux-info* -fdump-*
            -fopt-info* -ftime-trace* -fstack-usage -fcallgraph-info* -fsave-optimization-record*
            -serialize-diagnostics --serialize-diagnostics -gen-cdb-fragment-path -save-stats*
            -fdiagnostics-format=json-file -fdiagnostics-format=sarif-file
            -fdiagnostics-set-output=* -foptimization-record-file=* -dependency-dot
            -fdiagnostics-add-output=* -fproc-stat-report* -P -C -CC -H -dD -dI
            -dN -dU -dM -fdirectives-only -frewrite-includes -emit-symbol-graph --symbol-graph-dir=*""",
        Role.LINK: """-l* -L* -Wl,* -Xlinker -T* -u -z -e -shared* -static* -rdynamic -pie -no-pie -s -r
            -fuse-ld=* --ld-path=* -rpath -framework""",
        Role.MACHINE: "-m* -target --target=* --sysroot* -arch",
        Role.CODE: "-f* --param* -mllvm -Xclang",
        # These name folders or shape messages, and leave the code as it is.
        Role.OTHER: """-fdiagnostics-* -fno-diagnostics-* -fcolor-diagnostics -fno-color-diagnostics
            -fmessage-length=* -ffile-prefix-map=* -fdebug-prefix-map=* -fmacro-prefix-map=* -fmax-errors=*
            -ferror-limit=* -frandom-seed=* -object-file-name*""",
    }
)

OBSTACLES = OptionTable(
    {
        Reason.NO_CODE: """-E -M -MM -fsyntax-only -### --version --help* -help --target-help -dumpversion
            -dumpfullversion -dumpmachine -dumpspecs -print-* --print-* --analyze -emit-ast -fanalyzer
            --showme* -showme* -show -compile_info -link_info -emit-cir -emit-interface-stubs
            -extract-api -module-file-info -verify-pch -fdriver-only""",
        Reason.OTHER_GRAMMAR: """-cc1 -cc1as --driver-mode=cl --driver-mode=flang -ObjC* -wrapper
            -working-directory* -dependency-file -fplugin=* -fpass-plugin=* -fpreprocessed -traditional*
            -fsycl* -fopenmp-targets=* -fopenacc --offload-* --config* --dump --dump=* -Xarch_*
            --emit-static-lib -filelist -sectalign -sectcreate -sectobjectsymbols -sectorder -segaddr
            -segcreate -segprot -Xclang=*""",
        Reason.INSTRUMENTED: """-fsanitize=* -fsanitize-coverage=* --coverage -coverage -ftest-coverage
            -fprofile-* -fcs-profile-* -fauto-profile* -fbranch-probabilities -fcoverage-mapping -pg -p
            -finstrument-function* -fxray-instrument -fmemory-profile* -fcondition-coverage -fpath-coverage
            -fcoverage-mcdc -fcreate-profile -fprofile -profile -ftemporal-profile
            -fpseudo-probe-for-profiling""",
        Reason.FREESTANDING: "-ffreestanding -nostdlib -nodefaultlibs -nolibc -mcmodel=kernel",
        Reason.PRECOMPILED: """-include-pch -emit-pch --precompile -fmodules* -fmodule-* -fcxx-modules
            -fprebuilt-module-path=* -fpch-preprocess --output-pch* --compile-std-module -fdeps-*""",
        # Fedora's specs files load it. It only writes notes.
        "": "-fplugin=annobin -fplugin=gcc-annobin",
    }
)

CAUTIONS = OptionTable(
    {
        Reason.LOOSE_MATH: """-Ofast -ffast-math -funsafe-math-optimizations -fassociative-math
            -freciprocal-math -ffinite-math-only -fno-signed-zeros -fno-honor-* -fapprox-func -ffp-model=fast
            -ffp-model=aggressive -mrecip* -mlow-precision-* -fveclib=* -mveclibabi=* -mfpmath=387
            -mfpmath=both -mfpmath=sse+387 -mfpmath=sse,387 -fcx-limited-range -fcx-fortran-rules
            -fcx-method=limited-range -fcx-method=fortran -fcomplex-arithmetic=basic
            -fcomplex-arithmetic=improved -fcomplex-arithmetic=promoted -mdaz-ftz -fdenormal-fp-math=p*
            -cl-fast-relaxed-math -cl-unsafe-math-optimizations -cl-finite-math-only""",
        Reason.LINK_TIME: "-flto -flto=*",
    }
)

TRAITS = OptionTable(
    {
        Trait.DEBUG_INFO: "-g -g1 -g2 -g3 -ggdb* -gdwarf* -gfull -glldb -gline-tables-only -gmlt",
        Trait.VERBOSE: """-v -H -Q -time -ftime-report* -fmem-report* -fpre-ipa-mem-report
            -fpost-ipa-mem-report -flto-report* -fstats -fopt-info* -Rpass*""",
        Trait.CROSS: "-target --target=* --sysroot* -isysroot*",
        Trait.SHARED: "-shared -r",
        Trait.OPENMP: "-fopenmp*",
        Trait.FREE_FUSION: "-ffp-contract=fast*",
        Trait.SIDE_FILES: "-gsplit-dwarf* -dumpdir -dumpbase",
    }
)

# The knobs that an option leaves in the user's hands. `-fno-x` and `-mno-x` are looked up as `-fx`, `-mx`.
USER_KNOBS = OptionTable(
    {
        "target": "-m* -arch",
        "": """-m64 -mcmodel=* -momit-leaf-frame-pointer -mtls-* -mbranch-protection=* -mlittle-endian
            -mfpmath=sse -mllvm -moutline-atomics""",
        "target vector_width": "-mprefer-vector-width=* -mprefer-avx128",
        "level": "-Ofast",
        "unroll": "-funroll-* --param=max-unroll* -mllvm=-unroll-*",
        "vectorize vector_cost vector_width interleave slp": "-ftree-vectorize",
        "vectorize vector_cost vector_width interleave": """-ftree-loop-vectorize
            -fvectorize -mllvm=-force-vector-* -mllvm=-vectorize*""",
        "slp": "-ftree-slp-vectorize -fslp-vectorize",
        "vector_cost": "-fvect-cost-model*",
        "unroll_jam": "-floop-unroll-and-jam --param=unroll-jam-* -mllvm=-enable-unroll-and-jam*",
        "inline": "-finline* --param=max-inline-* --param=inline-* --param=early-inl* -mllvm=-inline*",
        "align": "-falign-*",
        "schedule": "-fschedule-* -fsched-* -mllvm=-misched* -mllvm=-enable-misched*",
        "prefetch": "-fprefetch-loop-arrays",
        "if_conversion": "-fif-conversion* -ftree-loop-if-convert* -mllvm=-x86-cmov*",
        "interchange": "-floop-interchange -mllvm=-enable-loopinterchange*",
        "distribute": "-ftree-loop-distribut* -mllvm=-enable-loop-distribute*",
        "unswitch": "-funswitch-loops",
        "redundancy": "-fgcse* -ftree-pre -ftree-partial-pre -fpredictive-commoning",
        "alias": "-fipa-pta",
        "lto": "-flto -flto=* -fuse-ld=*",
        "overflow": "-fwrapv -ftrapv -fstrict-overflow",
        "contraction": "-ffp-contract=* -ffp-model=*",
    }
)
