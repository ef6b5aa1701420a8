# find_package(ctcc_gemm) gives the target ctcc::gemm.
if(NOT TARGET ctcc::gemm)
  get_filename_component(_ctcc_gemm_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(ctcc::gemm SHARED IMPORTED)
  set_target_properties(ctcc::gemm PROPERTIES
    IMPORTED_LOCATION "${_ctcc_gemm_prefix}/lib/libctcc_gemm.so"
    IMPORTED_SONAME libctcc_gemm.so
    INTERFACE_INCLUDE_DIRECTORIES "${_ctcc_gemm_prefix}/include"
    INTERFACE_LINK_LIBRARIES m)
  unset(_ctcc_gemm_prefix)
endif()
