/* Calls foreign_layer.c as its compiler would. One rank of MPICH. */
#include <mpi.h>
#include <sys/mman.h>

void mpi_sendrecv_f08ts_(), mpi_allgather_f08ts_();
extern int MPIR_F08_MPI_IN_PLACE;

int main(void) {
  int zero = 0, three = 3, junk = 12345, type = MPI_INT, self = MPI_COMM_SELF, ierror, data[6] = {0};
  void *unreadable = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void *in_place = &MPIR_F08_MPI_IN_PLACE, *described = data;
  MPI_Status status;
  MPI_Init(0, 0);
  mpi_sendrecv_f08ts_(unreadable, &zero, &type, &zero, &zero, unreadable, &zero, &type, &zero, &zero,
                      &self, &status, &ierror, 11L, 12L);
  mpi_sendrecv_f08ts_(data, &three, &type, &zero, &zero, data + 3, &three, &type, &zero, &zero,
                      &self, &status, &ierror, 21L, 22L);
  mpi_allgather_f08ts_(&in_place, &junk, &junk, &described, &three, &type, &self, &ierror);
  return MPI_Finalize();
}
