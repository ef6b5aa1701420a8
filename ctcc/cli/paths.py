"""`ctcc cmake-toolchain` and `ctcc shims`: paths that put ctcc in a build's way."""

from importlib.resources import files


def cmake_toolchain() -> None:
    """Print the path of the CMake toolchain file, for -DCMAKE_TOOLCHAIN_FILE."""
    print(files("ctcc") / "cmake" / "toolchain.cmake")


def shims() -> None:
    """Print a folder that, first on PATH, sends calls of gcc, clang, cc and gfortran through ctcc."""
    from ctcc.tuners.project.shims import shims_folder

    print(shims_folder())
