# find_package(mpilens) defines:
#
#   mpilens::mpilens   links libmpilens.so, so that the program records itself; has the header too
#   mpilens::headers   mpilens.h alone, for a program that only marks regions
#   mpilens::fortran   the module `mpilens` alone, if Fortran is enabled

get_filename_component(_mpilens_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET mpilens::mpilens)
  add_library(mpilens::headers INTERFACE IMPORTED)
  set_target_properties(mpilens::headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_mpilens_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")

  # Link options come before all libraries, so ours precedes MPI however the user orders them.
  # It defines every MPI name, so with --as-needed the linker would drop MPI itself.
  set(_mpilens_options
    "LINKER:-rpath,${_mpilens_prefix}/lib"
    "LINKER:--no-as-needed,${_mpilens_prefix}/lib/libmpilens.so")
  add_library(mpilens::mpilens INTERFACE IMPORTED)
  set_target_properties(mpilens::mpilens PROPERTIES
    INTERFACE_LINK_OPTIONS "${_mpilens_options}"
    INTERFACE_LINK_LIBRARIES mpilens::headers)
  unset(_mpilens_options)
endif()

# Each compiler has its own module format, so the user's compiler builds the module.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET mpilens_fortran)
  add_library(mpilens_fortran STATIC EXCLUDE_FROM_ALL "${_mpilens_prefix}/include/mpilens.f90")
  set_target_properties(mpilens_fortran PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/mpilens-module"
    INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/mpilens-module"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
  add_library(mpilens::fortran ALIAS mpilens_fortran)
endif()

unset(_mpilens_prefix)
