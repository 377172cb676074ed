/* Prints the library's version, which needs no launcher. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
  static char text[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(text, &length);
  puts(text);
  return 0;
}
