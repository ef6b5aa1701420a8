"""How each program is configured, built, tested and run.

Every step is a fixed bash script, run in the program's tree with CC and CXX exported. INPUTS is the folder
that `inputs.py` fills, and SCRIPTS holds the programs given to the interpreters.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Recipe:
    configure: str = ""
    build: str = 'make -j2 CC="$CC" CXX="$CXX"'
    test: str
    tests_are: str
    workload: str = ""  # Its standard output must be the same from every build.
    packages: tuple[str, ...] = ()


BASE_PACKAGES = ("build-essential", "dpkg-dev", "pkgconf")

_CMAKE = "cmake -B out -DCMAKE_BUILD_TYPE=Release"
_LZ4_SUITES = (
    "test-lz4-essentials test-lz4-opt-parser test-lz4-sparse test-lz4-dict test-lz4-skippable test-lz4c "
    "test-frametest test-fullbench test-fuzzer test-amalgamation listTest test-decompress-partial"
)


def _solver_check(solve: str) -> str:
    """By convention a SAT solver exits with 10 for satisfiable and 20 for unsatisfiable."""
    return f"""
        status=0; {solve} "$INPUTS/planted.cnf" || status=$?; test $status = 10
        status=0; {solve} "$INPUTS/pigeons.cnf" || status=$?; test $status = 20"""


RECIPES = {
    "lua5.4": Recipe(
        # Debian replaces Lua's makefiles with ones that need libtool; quilt keeps the originals.
        configure="""
            cp .pc/0001-build-system.patch/Makefile .
            cp .pc/0001-build-system.patch/src/Makefile src
            echo '#define DEB_HOST_MULTIARCH "none"' > src/lua5.4-deb-multiarch.h""",
        build='make -j2 linux CC="$CC -std=gnu99"',
        test='make test; src/lua "$SCRIPTS/answers.lua"',
        tests_are="none shipped: known answers",
        workload='src/lua "$SCRIPTS/answers.lua"',
    ),
    "bzip2": Recipe(
        build='make -j2 CC="$CC" libbz2.a bzip2 bzip2recover',
        test='make CC="$CC" test',
        tests_are="`make test`",
        workload='LD_LIBRARY_PATH=. ./bzip2 -9 < "$INPUTS/words.txt"',
    ),
    "lz4": Recipe(
        test=f"""
            make -j2 -C tests all
            make -C tests {_LZ4_SUITES} FUZZER_TIME=-T3s NB_LOOPS=-i0
            make -C examples test""",
        tests_are="`make test` less its multi-gigabyte files; fuzzers 3 s each",
        workload='for level in 1 9 12; do ./lz4 -$level < "$INPUTS/words.txt"; done',
    ),
    "lame": Recipe(
        # With gcc 12 it chooses no -O at all.
        configure="./configure --disable-shared",
        build="make -j2",
        test="""
            frontend/lame --quiet "$INPUTS/tones.wav" tones.mp3
            frontend/lame --quiet --decode tones.mp3 tones.wav
            "$PYTHON" "$SCRIPTS/sounds_alike.py" "$INPUTS/tones.wav" tones.wav""",
        tests_are="none with a verdict: round trip",
        workload='for mode in -b128 -V2; do frontend/lame --quiet $mode "$INPUTS/tones.wav" -; done',
    ),
    "xxhash": Recipe(
        test="make test",
        tests_are="`make test`",
        workload='for kind in 0 1 2 3; do ./xxhsum -H$kind < "$INPUTS/words.txt"; done',
    ),
    "gsl": Recipe(
        # Debian removes the manual's files, but not the rule that builds it.
        configure="sed -i '/^SUBDIRS/s/ doc\\b//' Makefile.in; ./configure --disable-static",
        build="make -j2",
        test="make -j2 -k check",
        tests_are="`make check`",
        workload="./gsl-randist 1 20000 gamma 2.5 1.5; ./gsl-randist 2 20000 levy 1 1.5",
    ),
    "zopfli": Recipe(
        build="make -j2",
        test="./zopfli -c src/zopfli/deflate.c | gzip -d | cmp - src/zopfli/deflate.c",
        tests_are="none shipped: round trip through gzip",
        workload='head -c 200000 "$INPUTS/words.txt" > words.txt; ./zopfli -c words.txt',
    ),
    "libdeflate": Recipe(
        build="make -j2 all test_programs",
        test="make check",
        tests_are="`make check`",
        workload='for level in 1 6 12; do ./gzip -$level < "$INPUTS/words.txt"; done',
        packages=("zlib1g-dev",),
    ),
    "mawk": Recipe(
        configure="./configure",
        build="make -j2",
        test="make check",
        tests_are="`make check`",
        workload='./mawk -f "$SCRIPTS/words.awk" "$INPUTS/words.txt"',
        packages=("bison",),
    ),
    "mujs": Recipe(
        build="make -j2",
        test='build/release/mujs "$SCRIPTS/answers.js"',
        tests_are="none shipped: known answers",
        workload='build/release/mujs "$SCRIPTS/answers.js"',
        packages=("libreadline-dev",),
    ),
    "picosat": Recipe(
        # It picks -O3 -DNDEBUG if the name in CC contains "gcc", and -O for any other name.
        configure="./configure.sh",
        build="make -j2",
        test=_solver_check("./picosat"),
        tests_are="none shipped: known answers",
        workload='./picosat "$INPUTS/planted.cnf" || test $? = 10',
    ),
    "minisat": Recipe(
        build="make -j2 r",
        test=_solver_check("build/release/bin/minisat"),
        tests_are="none shipped: known answers",
        workload="""
            build/release/bin/minisat "$INPUTS/planted.cnf" model.txt >&2 || test $? = 10
            cat model.txt""",
        packages=("zlib1g-dev",),
    ),
    "kissfft": Recipe(
        configure=f'{_CMAKE} -DPYTHON_EXECUTABLE="$PYTHON"',
        build="cmake --build out -j2",
        test="ctest --test-dir out",
        tests_are="`ctest`",
        workload='out/tools/fft-float -n 1200 < "$INPUTS/noise.f32"',
        packages=("cmake", "libfftw3-dev", "libpng-dev"),
    ),
    "libvorbis": Recipe(
        configure="./configure --disable-static",
        build="make -j2",
        test="make -j2 check",
        tests_are="`make check`",
        # Decoded again because the encoder gives each stream a random serial number.
        workload="""
            make -C examples encoder_example decoder_example >&2
            examples/encoder_example < "$INPUTS/tones.wav" | examples/decoder_example""",
        packages=("libogg-dev",),
    ),
    "snappy": Recipe(
        # Unless one is shared, Debian's two library targets race to write libsnappy.a.
        configure=f"{_CMAKE} -DSNAPPY_BUILD_BENCHMARKS=OFF -DSNAPPY_USE_BUNDLED_GTEST=OFF"
        " -DSNAPPY_ENABLE_RTTI=ON -DBUILD_SHARED_LIBS=ON",
        build="cmake --build out -j2",
        test="ctest --test-dir out --verbose",
        tests_are="`ctest`",
        workload="""
            g++ -I. -Iout "$SCRIPTS/snappy_filter.cc" out/libsnappy.a -o filter
            ./filter < "$INPUTS/words.txt\"""",
        packages=("cmake", "libgtest-dev", "libgmock-dev"),
    ),
    "tinyxml2": Recipe(
        configure="meson setup out --buildtype=release",
        build="meson compile -C out -j2",
        test="meson test -C out --verbose",
        tests_are="`meson test`",
        workload="cat out/resources/out/*.xml",
        packages=("meson",),
    ),
    "minimap2": Recipe(
        build="make -j2",
        test="sh -e debian/test_script; grep -q '^MT_orang\\s0\\sMT_human' test.sam",
        tests_are="Debian's test script, and a known answer",
        workload='./minimap2 -t1 -c -x map-ont "$INPUTS/genome.fa" "$INPUTS/reads.fa"',
        packages=("zlib1g-dev", "libsimde-dev"),
    ),
}
