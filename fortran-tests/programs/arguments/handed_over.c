/* The C half of handed_over.f90. */
#include <mpi.h>

void make_in_c(MPI_Fint *comm, MPI_Fint *datatype, int *values, MPI_Fint *request) {
  int rank;
  MPI_Comm reversed;
  MPI_Datatype triple;
  MPI_Request posted;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  MPI_Type_contiguous(3, MPI_INTEGER, &triple);
  MPI_Type_commit(&triple);
  MPI_Irecv(values, 3, triple, MPI_ANY_SOURCE, 1, reversed, &posted);
  *comm = MPI_Comm_c2f(reversed);
  *datatype = MPI_Type_c2f(triple);
  *request = MPI_Request_c2f(posted);
}

void finish_in_c(MPI_Fint *request) {
  MPI_Request posted = MPI_Request_f2c(*request);
  MPI_Wait(&posted, MPI_STATUS_IGNORE);
}
