/* Starts MPI in the binding that the first argument numbers, calls a barrier in all four, and ends
 * MPI in the next one. Fortran also completes a 12-byte receive that C posted. */
#include <mpi.h>
#include <stdlib.h>

enum { START, BARRIER, END };
void through_mpif_h(int step), through_use_mpi(int step), through_mpi_f08(int step);
void wait_in_f08(MPI_Fint request);

static void through_c(int step) {
  if (step == START) MPI_Init(NULL, NULL);
  if (step == BARRIER) MPI_Barrier(MPI_COMM_WORLD);
  if (step == END) MPI_Finalize();
}

int main(int argc, char **argv) {
  void (*bindings[])(int) = {through_c, through_mpif_h, through_mpi_f08, through_use_mpi};
  int first = atoi(argv[1]), sent[3] = {0}, received[8];
  MPI_Request request;

  bindings[first](START);
  for (int i = 0; i < 4; i++) bindings[i](BARRIER);
  MPI_Irecv(received, 8, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
  MPI_Send(sent, 3, MPI_INT, 0, 0, MPI_COMM_SELF);
  wait_in_f08(MPI_Request_c2f(request));
  bindings[(first + 1) % 4](END);
}
