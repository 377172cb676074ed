/* Set B from a compiler that mpilens does not know. Sendrecv takes bare addresses, with their
 * descriptors as further words. Allgather takes descriptors that begin with the address. */
#include <mpi.h>
#include <stdio.h>

__asm__(".ident \"An unknown Fortran compiler\"");

void mpi_sendrecv_f08ts_(void *from, int *sendcount, int *sendtype, int *to, int *sendtag, void *into,
                         int *recvcount, int *recvtype, int *source, int *recvtag, int *comm,
                         MPI_Status *status, int *ierror, long first, long second) {
  printf("hidden %ld %ld\n", first, second);
  *ierror = PMPI_Sendrecv(from, *sendcount, *sendtype, *to, *sendtag, into, *recvcount, *recvtype,
                          *source, *recvtag, *comm, status);
}

void mpi_allgather_f08ts_(void **from, int *sendcount, int *sendtype, void **into, int *recvcount,
                          int *recvtype, int *comm, int *ierror) {
  *ierror = PMPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, *into, *recvcount, *recvtype, *comm);
}

/* The profiling twins show that this is the library, and not a tool in front of it. */
extern typeof(mpi_sendrecv_f08ts_) pmpir_sendrecv_f08ts_ __attribute__((alias("mpi_sendrecv_f08ts_")));
extern typeof(mpi_allgather_f08ts_) pmpir_allgather_f08ts_ __attribute__((alias("mpi_allgather_f08ts_")));
