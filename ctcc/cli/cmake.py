"""`ctcc cmake-toolchain`."""

from importlib.resources import files


def cmake_toolchain() -> None:
    """Print the path of the CMake toolchain file, for -DCMAKE_TOOLCHAIN_FILE."""
    print(files("ctcc") / "cmake" / "toolchain.cmake")
