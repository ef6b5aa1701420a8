"""How each program is built and run: its authors' build files and flags, and only the target that is run.

Commands are shell text, run in the program's tree. They honour CC, CXX and FC. INPUTS is a folder that
`inputs.py` fills. A library is linked statically to its driver, which is copied into the tree's `driver/`.
"""

from dataclasses import dataclass

from benchmarks.numerical.inputs import Use

_CC, _CXX, _FC = "${CC:-gcc}", "${CXX:-g++}", "${FC:-gfortran}"
_MAKE = f'make -j2 CC="{_CC}" CXX="{_CXX}"'
# The parts of these libraries that their drivers need.
_CMINPACK_OBJECTS = (
    "covar.o dogleg.o dpmpar.o enorm.o fdjac1.o fdjac2.o hybrd.o hybrd1.o hybrj.o hybrj1.o "
    "lmder.o lmder1.o lmdif.o lmdif1.o lmpar.o qform.o qrfac.o qrsolv.o r1mpyq.o r1updt.o"
)
_VLFEAT_SOURCES = (
    "dsift.c fisher.c generic.c gmm.c hog.c host.c imopv.c imopv_sse2.c kdtree.c kmeans.c "
    "mathop.c mathop_avx.c mathop_sse2.c mser.c random.c sift.c slic.c"
)


@dataclass(frozen=True, kw_only=True)
class Program:
    prepare: str = ""  # once, for every compiler
    configure: str = ""
    build: str
    run: str
    scoring_run: str = ""  # A driver's input is its arguments.
    timers: str = ""  # A pattern for the times that it prints. `ctcc tune` is not told.
    packages: tuple[str, ...] = ()
    has_debian_patches: bool = True
    is_fortran: bool = False
    # Kept out of ctcc's design, to show how it generalises. No benchmark names its functions or loops.
    is_report_only: bool = False

    def workload(self, use: Use) -> str:
        return self.scoring_run if use is Use.SCORING and self.scoring_run else self.run


PROGRAMS = {
    "libfann": Program(
        configure="cmake -B out -DCMAKE_BUILD_TYPE=Release",
        build="cmake --build out --target floatfann_static && "
        f"{_CC} -O3 -Isrc/include -Iout/src/include driver/libfann.c out/src/libfloatfann.a -lm -o workload",
        run="./workload 1 160",
        scoring_run="./workload 2 180",
        packages=("cmake",),
    ),
    "nec2c": Program(
        configure="./configure",
        build="make -j2",
        # It refuses long file names.
        run='cp "$INPUTS/antenna.nec" . && ./nec2c -i antenna.nec -o antenna.out && cat antenna.out',
        timers=r"\d+ msec",
    ),
    "fasttree": Program(
        # It reads this table with aligned SSE loads, and crashes if a compiler happens not to align it.
        prepare="sed -i 's/^distance_matrix_t matrixBLOSUM45 *=/ALIGNED &/' fasttree.c",
        # It has no build file of its own. This is the command at the top of its source.
        build=f"{_CC} -Wall -O3 -finline-functions -funroll-loops -o FastTree fasttree.c -lm",
        run='./FastTree -quiet -nopr "$INPUTS/aligned.fa"',
    ),
    "probcons": Program(
        build=f"{_MAKE} probcons",
        run='./probcons "$INPUTS/unaligned.fa"',
    ),
    "speexdsp": Program(
        configure="./configure --disable-shared --disable-examples",
        build="make -j2 && "
        f"{_CC} -O2 -Iinclude driver/speexdsp.c libspeexdsp/.libs/libspeexdsp.a -lm -o workload",
        run="./workload 1 20",
        scoring_run="./workload 2 70",
    ),
    "newmat": Program(
        prepare="touch config.h",  # Debian's patches include it.
        build=f"{_MAKE} -f nm_gnu.mak libnewmat.a && "
        f"{_CXX} -O2 -I. driver/newmat.cpp libnewmat.a -o workload",
        run="./workload 1 330",
        scoring_run="./workload 2 350",
    ),
    "voro++": Program(
        # Debian's rule would link it to a shared library, which the authors do not build.
        build=f"{_MAKE} -C src libvoro++.a && {_CXX} -O3 src/cmd_line.cc src/libvoro++.a -o voro++",
        # It writes its results beside its input.
        run='cp "$INPUTS/particles.txt" cells && ./voro++ -p -c "%i %v %F %s" 0 1 0 1 0 1 cells && '
        "cat cells.vol",
    ),
    # JAMA and TNT, its arrays, are headers alone, so they have no build file or flags of their own.
    "libtnt": Program(
        # clang rejects TNT's sparse matrices, which JAMA does not use.
        prepare="cp -r /usr/include/jama src && sed -i /tnt_sparse_matrix_csr/d src/tnt/tnt.h",
        build=f"{_CXX} -O2 -Isrc driver/libtnt.cpp -o workload",
        run="./workload 1 250",
        scoring_run="./workload 2 270",
        packages=("libjama-dev",),
    ),
    "cminpack": Program(
        build=f"{_MAKE} libcminpack.a OBJS='{_CMINPACK_OBJECTS}' && "
        f"{_CC} -O3 -I. driver/cminpack.c libcminpack.a -lm -o workload",
        run="./workload 1 140",
        scoring_run="./workload 2 155",
    ),
    "libsvm": Program(
        build=f"{_MAKE} svm-train svm-predict",
        run='./svm-train -q -c 4 -v 5 "$INPUTS/dense-classes.train" && '
        './svm-train -q -c 4 "$INPUTS/dense-classes.train" classes.model && '
        './svm-predict "$INPUTS/dense-classes.test" classes.model classes.out && '
        './svm-train -q -s 3 "$INPUTS/dense-values.train" values.model && '
        './svm-predict "$INPUTS/dense-values.test" values.model values.out && '
        "cksum classes.model classes.out values.model values.out",
        has_debian_patches=False,
    ),
    "xfoil": Program(
        # The plotting library, which the workloads never call.
        prepare="cd plotlib && cp config.make.gfortranDP config.make && "
        "make -j2 CPPFLAGS=-DUNDERSCORE DP='-fdefault-real-8 -fallow-argument-mismatch'",
        build=f'{_MAKE} FC="{_FC}" -C bin -f Makefile_gfortran xfoil INSTALLCMD=true '
        "DBL='-fdefault-real-8 -fallow-argument-mismatch'",
        run='bin/xfoil < "$INPUTS/polar.txt"',
        packages=("gfortran", "libx11-dev"),
        is_fortran=True,
        is_report_only=True,
    ),
    "tetgen": Program(
        build=f"{_MAKE} tetgen",
        run='cp "$INPUTS/solid.poly" . && ./tetgen -pq1.3a0.00002Q solid.poly && '
        "cksum solid.1.node solid.1.ele",
        is_report_only=True,
    ),
    "alglib": Program(
        # It has no build file of its own. Its manual says to compile the units that are needed with -O3.
        build=f"{_MAKE} CXXFLAGS=-O3 src/linalg.o src/ap.o src/alglibinternal.o src/alglibmisc.o && "
        f"{_CXX} -O3 -Isrc driver/alglib.cpp src/*.o -o workload",
        run="./workload 1 380",
        scoring_run="./workload 2 400",
        is_report_only=True,
    ),
    "liblinear": Program(
        # Debian removes the authors' flags, and their copy of the reference BLAS. The system's default BLAS
        # may be another, with threads.
        prepare='ln -s "/usr/lib/$(gcc -print-multiarch)/blas" blas',
        build=f"{_MAKE} liblinear.a CFLAGS='-O3 -fPIC' && for tool in train predict; do "
        f"{_CXX} -O3 -fPIC $tool.c liblinear.a blas/libblas.so.3 -Wl,-rpath,blas -o $tool; done",
        run='./train -q -v 5 "$INPUTS/sparse-classes.train" && '
        './train -q "$INPUTS/sparse-classes.train" svm.model && '
        './predict "$INPUTS/sparse-classes.test" svm.model svm.out && '
        './train -q -s 0 "$INPUTS/sparse-classes.train" logistic.model && '
        './predict -b 1 "$INPUTS/sparse-classes.test" logistic.model logistic.out && '
        './train -q -s 6 "$INPUTS/sparse-classes.train" l1.model && '
        './train -q -s 11 "$INPUTS/sparse-values.train" values.model && '
        './predict "$INPUTS/sparse-values.test" values.model values.out && '
        "cksum *.model *.out",
        packages=("libblas3",),
        is_report_only=True,
    ),
    "vlfeat": Program(
        # An empty `deps` saves it from preprocessing every source to list its headers.
        build=f"{_MAKE} DISABLE_OPENMP=yes deps= dll_src='{_VLFEAT_SOURCES}' dll && "
        f"{_CC} -O3 -I. driver/vlfeat.c bin/*/objs/*.o -lm -pthread -o workload",
        run="./workload 1 320",
        scoring_run="./workload 2 336",
        has_debian_patches=False,
        is_report_only=True,
    ),
}


def title(name: str) -> str:
    return f"{name} (report only)" if PROGRAMS[name].is_report_only else name
