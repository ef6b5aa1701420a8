# Runs every C, C++, Fortran and CUDA compile and link through ctcc, except in Debug builds:
#
#   cmake -DCMAKE_TOOLCHAIN_FILE="$(ctcc cmake-toolchain)" [-DCTCC_CHAIN_TOOLCHAIN_FILE=yours.cmake]
#
# ctcc is only a launcher here, so CMake detects and records the real compilers.

if(CTCC_CHAIN_TOOLCHAIN_FILE)
  # Like CMake's own toolchain file, a relative one is in the build folder or the source folder.
  get_filename_component(_ctcc_chained "${CTCC_CHAIN_TOOLCHAIN_FILE}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
  if(NOT EXISTS "${_ctcc_chained}")
    get_filename_component(_ctcc_chained "${CTCC_CHAIN_TOOLCHAIN_FILE}" ABSOLUTE BASE_DIR "${CMAKE_SOURCE_DIR}")
  endif()
  if(NOT EXISTS "${_ctcc_chained}")
    message(FATAL_ERROR "CTCC_CHAIN_TOOLCHAIN_FILE names ${CTCC_CHAIN_TOOLCHAIN_FILE}, which does not exist. "
                        "Give the full path of your toolchain file.")
  endif()
  set(CTCC_CHAIN_TOOLCHAIN_FILE "${_ctcc_chained}" CACHE FILEPATH "A toolchain file to use with ctcc" FORCE)
  include("${_ctcc_chained}")
  list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CTCC_CHAIN_TOOLCHAIN_FILE)
endif()

get_property(_ctcc_in_probe GLOBAL PROPERTY IN_TRY_COMPILE)
if(_ctcc_in_probe)
  return()
endif()

# From PREFIX/lib/pythonX.Y/site-packages, from `pip install --target`, from a checkout; then PATH.
get_filename_component(_ctcc_packages "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
find_program(CTCC_PROGRAM ctcc
  PATHS "${_ctcc_packages}/../../../bin" "${_ctcc_packages}/bin" "${_ctcc_packages}/.venv/bin" ENV PATH
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "The ctcc that launches the compilers")
if(NOT CTCC_PROGRAM)
  message(FATAL_ERROR "Cannot find the ctcc program. Put it on PATH, or pass -DCTCC_PROGRAM=/path/to/ctcc.")
endif()

function(_ctcc_launch language tool)
  set(variable CMAKE_${language}_${tool}_LAUNCHER)
  # CMake reads the environment only where no launcher is set, and ours is about to be.
  if(NOT ${variable} AND DEFINED ENV{${variable}})
    set(${variable} "$ENV{${variable}}" CACHE STRING "Launcher for ${language}")
  endif()
  set(own "${${variable}}")
  # CMake reads a toolchain file more than once.
  if(own STREQUAL "${_ctcc_${variable}}" AND NOT own STREQUAL "")
    return()
  endif()

  # A cache must see the added flags. Any other launcher goes first, as ctcc cannot see past it.
  if(own MATCHES "(^|/)(ccache|sccache|distcc|icecc|buildcache)$")
    set(launcher "${CTCC_PROGRAM}" ${own})
  else()
    set(launcher ${own} "${CTCC_PROGRAM}")
  endif()

  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  if(NOT CMAKE_VERSION VERSION_LESS 3.27 OR (tool STREQUAL "COMPILER" AND NOT CMAKE_VERSION VERSION_LESS 3.25))
    set(launcher "$<$<CONFIG:Debug>:${own}>$<$<NOT:$<CONFIG:Debug>>:${launcher}>")
  elseif(build_type STREQUAL "DEBUG")
    return()
  endif()
  set(${variable} "${launcher}" PARENT_SCOPE)
  set(_ctcc_${variable} "${launcher}" PARENT_SCOPE)
endfunction()

foreach(_ctcc_language C CXX Fortran CUDA)
  _ctcc_launch(${_ctcc_language} COMPILER)
endforeach()

# A lock's link-time optimisation and memory settings are made at the link.
_ctcc_launch(C LINKER)
_ctcc_launch(CXX LINKER)
string(TOUPPER "${CMAKE_BUILD_TYPE}" _ctcc_build_type)
if(NOT CMAKE_VERSION VERSION_LESS 4.1)
  _ctcc_launch(Fortran LINKER)
elseif(NOT CMAKE_Fortran_LINK_EXECUTABLE AND NOT _ctcc_build_type STREQUAL "DEBUG")
  # Fortran has no linker launcher yet, so this is CMake's own rule behind ctcc.
  set(CMAKE_Fortran_LINK_EXECUTABLE "\"${CTCC_PROGRAM}\" <CMAKE_Fortran_COMPILER> <CMAKE_Fortran_LINK_FLAGS> \
<LINK_FLAGS> <FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
endif()
