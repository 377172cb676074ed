/* One program before and after an edit, which -DEDITED makes. The edit moves every line, adds a
   broadcast before the two that were there, doubles the last one, and leaks a request. */
#include <mpi.h>

#ifdef EDITED
#line 100
#endif
int main(int argc, char **argv) {
  int flags[1] = {0}, sizes[2] = {0}, values[8] = {0}, done = 0, count = 4;
  MPI_Request request;
  MPI_Init(&argc, &argv);
#ifdef EDITED
  MPI_Bcast(flags, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Irecv(flags, 1, MPI_INT, 0, 99, MPI_COMM_SELF, &request);
  count = 8;
#endif
  MPI_Bcast(sizes, 2, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Bcast(values, count, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
