/* Set B over Open MPI 4, in the manner of Open MPI 6: the routines take gfortran's own
 * descriptors, and describe a strided buffer by a datatype that they commit through MPI_ names. */
#include <mpi.h>
#include <stddef.h>

typedef struct {
  void *base;
  size_t offset, element_bytes;
  int version;
  signed char rank, type;
  short attribute;
  ptrdiff_t span;
  struct {
    ptrdiff_t stride, lower, upper;
  } dimensions[];
} Descriptor;

extern int mpi_fortran_in_place_, mpi_fortran_status_ignore_;

/* One item of this type is `count` elements of a buffer with at most one dimension. */
static MPI_Datatype describe(const Descriptor *buffer, int count, MPI_Fint element) {
  MPI_Aint stride = buffer->span * (buffer->rank ? buffer->dimensions[0].stride : 1);
  MPI_Datatype whole;
  MPI_Type_create_hvector(count, 1, stride, MPI_Type_f2c(element), &whole);
  MPI_Type_commit(&whole);
  return whole;
}

static void sendrecv(Descriptor *from, int *sendcount, MPI_Fint *sendtype, int *to, int *sendtag,
                     Descriptor *into, int *recvcount, MPI_Fint *recvtype, int *source,
                     int *recvtag, MPI_Fint *comm, MPI_Fint *status, int *ierror) {
  MPI_Datatype sent = describe(from, *sendcount, *sendtype);
  MPI_Datatype received = describe(into, *recvcount, *recvtype);
  MPI_Status own;
  int code = PMPI_Sendrecv(from->base, 1, sent, *to, *sendtag, into->base, 1, received, *source,
                           *recvtag, MPI_Comm_f2c(*comm), &own);
  if (status != &mpi_fortran_status_ignore_) MPI_Status_c2f(&own, status);
  MPI_Type_free(&sent);
  MPI_Type_free(&received);
  if (ierror) *ierror = code;
}

static void allgather(Descriptor *from, int *sendcount, MPI_Fint *sendtype, Descriptor *into,
                      int *recvcount, MPI_Fint *recvtype, MPI_Fint *comm, int *ierror) {
  void *own = from->base == &mpi_fortran_in_place_ ? MPI_IN_PLACE : from->base;
  int code = PMPI_Allgather(own, *sendcount, MPI_Type_f2c(*sendtype), into->base, *recvcount,
                            MPI_Type_f2c(*recvtype), MPI_Comm_f2c(*comm));
  if (ierror) *ierror = code;
}

#define EXPORT(routine)                                                                    \
  extern typeof(routine) mpi_##routine##_f08ts_ __attribute__((alias(#routine))),          \
      mpi_##routine##_fts_ __attribute__((alias(#routine))),                               \
      pmpi_##routine##_f08ts_ __attribute__((alias(#routine))),                            \
      pmpi_##routine##_fts_ __attribute__((alias(#routine)))

EXPORT(sendrecv);
EXPORT(allgather);
