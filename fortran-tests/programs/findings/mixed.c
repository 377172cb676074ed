/* An error, two warnings and a remark. */
#include <mpi.h>

int main(int argc, char **argv) {
  int values[4] = {0}, one = 1;
  MPI_Request requests[3];
  MPI_Init(&argc, &argv);
  MPI_Irecv(values, 4, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Irecv(/* é */ &values[3], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
  for (int i = 0; i < 2; i++) MPI_Send(&one, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

  MPI_Isend(&one, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[2]);
  MPI_Recv(values, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (int i = 0; i < 3; i++) MPI_Bsend(&one, 1, MPI_INT, 0, 0, MPI_COMM_SELF); /* no buffer */

  for (int i = 0, flag; i < 1500; i++) MPI_Iprobe(0, 5, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
