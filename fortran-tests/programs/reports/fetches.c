/* Each of two ranks fetches 4,096 bytes from a window and 512 from a file, and swaps 8. */
#include <mpi.h>

int main(int argc, char **argv) {
  static char bytes[4096];
  long one = 1, before;
  char *memory;
  int rank;
  MPI_Win window;
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(8192, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_fence(0, window);
  MPI_Get(bytes, 4096, MPI_CHAR, 1 - rank, 0, 4096, MPI_CHAR, window);
  MPI_Fetch_and_op(&one, &before, MPI_LONG, 1 - rank, 4096, MPI_REPLACE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_File_open(MPI_COMM_SELF, argv[0], MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_File_read(file, bytes, 512, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return MPI_Finalize();
}
