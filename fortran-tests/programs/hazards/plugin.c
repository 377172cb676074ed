/* A library that a program opens, calls and closes. Builds with another FRAME_BYTES have their code
 * at the same offsets but unwind differently. */
#include <mpi.h>

int plugin(void (*before)(void)) {
  volatile char frame[FRAME_BYTES];
  frame[0] = 1;
  if (before) before();
  MPI_Barrier(MPI_COMM_SELF);
  return frame[0];
}
