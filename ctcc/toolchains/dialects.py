"""How the families of compilers differ, apart from the spelling of knobs.

Code outside this package asks `compiler.dialect`, and never tests a family's name.
"""

import os


class Dialect:
    compiles_cuda = False  # and has options, a preprocessor run and a link of its own
    cxx_driver = ""
    cmake_id = ""
    # These have the preprocessor list the folders that it searches, and name a precompiled header.
    search_list_flags: tuple[str, ...] = ("-Wp,-v",)
    precompiled_header_flags: tuple[str, ...] = ()
    dump_option = ""  # with a path, it has any compile write its optimised code there too
    reads_overlays = False  # -ivfsoverlay
    has_plain_pretty_function = False  # in C, __PRETTY_FUNCTION__ is the name alone
    fuses_across_statements = False
    fuses_complex_products = False  # in its vectoriser, whatever it is told
    ignores_exceptions = False  # its optimiser takes no care of the floating-point flags
    vectorises_at_o2 = False  # loops of any length
    first_to_vectorise_cheaply = 0  # at -O2, loops that leave no iterations over
    last_to_square_powers = 0  # the last release seen to make a product of `pow(x, 2)`
    optimises_links_unasked = False  # if an object has intermediate code
    profiles_edited_sources = False  # a profile can describe a unit with rewritten nests or clones
    profiles_before_optimising = False  # so one profile serves -O2 and -O3
    finds_profiles_by_dump_folder = False  # which also moves any file that is written on the side
    counters_without_stdlib: tuple[str, ...] = ()  # links its counters' library, if -nostdlib leaves it out


class _Gcc(Dialect):
    cxx_driver = "g++"
    cmake_id = "GNU"
    precompiled_header_flags = ("-fpch-preprocess",)
    dump_option = "-fdump-tree-optimized="
    has_plain_pretty_function = True
    fuses_across_statements = True
    fuses_complex_products = True
    first_to_vectorise_cheaply = 12
    last_to_square_powers = 15  # Later ones call pow, which may set errno.
    optimises_links_unasked = True
    finds_profiles_by_dump_folder = True
    counters_without_stdlib = ("-Wl,--whole-archive", "-lgcov", "-Wl,--no-whole-archive")


class _Clang(Dialect):
    cxx_driver = "clang++"
    cmake_id = "Clang"
    reads_overlays = True
    ignores_exceptions = True
    vectorises_at_o2 = True
    last_to_square_powers = 22
    profiles_edited_sources = True
    profiles_before_optimising = True
    # That library comes after the user's -lc, which is then too late for atexit.
    counters_without_stdlib = ("-fprofile-generate", "-Wl,-u,atexit")


class _Nvcc(Dialect):
    compiles_cuda = True
    search_list_flags = ("-Xcompiler", "-v")


DIALECTS: dict[str, Dialect] = {"gcc": _Gcc(), "clang": _Clang(), "nvcc": _Nvcc()}
HOST_FAMILIES = [name for name, dialect in DIALECTS.items() if not dialect.compiles_cuda]


def compiles_cuda(program: str) -> bool:
    """By its name, since a command is parsed before its compiler is asked anything."""
    return os.path.basename(program).startswith("nvcc")
