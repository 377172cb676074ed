# Tests that assert what a halo exchange sends, in C and in Fortran.
#
#     cmake -B build -DCMAKE_PREFIX_PATH="$(mpilens config --prefix)"
#     cmake --build build
#     ctest --test-dir build
cmake_minimum_required(VERSION 3.13)
project(halo_tests C Fortran)
enable_testing()

find_package(MPI REQUIRED)
find_package(mpilens 0.1 REQUIRED)

add_executable(halo_c halo.c)
target_link_libraries(halo_c PRIVATE MPI::MPI_C mpilens::mpilens)

add_executable(halo_fortran halo.f90)
target_link_libraries(halo_fortran PRIVATE MPI::MPI_Fortran mpilens::mpilens mpilens::fortran)

foreach(test halo_c halo_fortran)
  add_test(NAME ${test}
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${test}>)
  set_tests_properties(${test} PROPERTIES
    ENVIRONMENT "MPILENS_OUTPUT=${CMAKE_CURRENT_BINARY_DIR}/runs/${test}")
endforeach()
