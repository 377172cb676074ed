/* A Fortran layer with 8-byte integers over a C library, as Open MPI and MPICH are with
 * -fdefault-integer-8: each word of a status becomes one integer. */
#include <mpi.h>
#include <stdint.h>

typedef int64_t Integer;
enum { STATUS_SIZE = sizeof(MPI_Status) / sizeof(int), MOST = 8 };

#ifdef OPEN_MPI
extern Integer mpi_fortran_in_place_[], mpi_fortran_status_ignore_[], mpi_fortran_statuses_ignore_[];
#define IN_PLACE mpi_fortran_in_place_
#define IS_IGNORED(at) (at == mpi_fortran_status_ignore_ || at == mpi_fortran_statuses_ignore_)
#else
extern Integer mpipriv1_[], mpipriv2_[];
#define IN_PLACE (mpipriv1_ + 1)
#define IS_IGNORED(at) (at == mpipriv1_ + 2 || at == mpipriv2_)
#endif

#define COMM MPI_Comm_f2c((MPI_Fint)*comm)
#define TYPE MPI_Type_f2c((MPI_Fint)*type)

static void widen(const MPI_Status *from, Integer *to, int count) {
  for (int i = 0; !IS_IGNORED(to) && i < count * STATUS_SIZE; i++) to[i] = ((const int *)from)[i];
}

static void to_c(Integer count, const Integer *from, MPI_Request *to) {
  while (count--) to[count] = MPI_Request_f2c((MPI_Fint)from[count]);
}

static void to_fortran(Integer count, const MPI_Request *from, Integer *to) {
  while (count--) to[count] = MPI_Request_c2f(from[count]);
}

void mpi_init_(Integer *ierror) { *ierror = PMPI_Init(0, 0); }

void mpi_comm_rank_(Integer *comm, Integer *rank, Integer *ierror) {
  int own;
  *ierror = PMPI_Comm_rank(COMM, &own);
  *rank = own;
}

#define POST(name, routine)                                                                 \
  void name(void *buffer, Integer *count, Integer *type, Integer *peer, Integer *tag,       \
            Integer *comm, Integer *request, Integer *ierror) {                             \
    MPI_Request made;                                                                       \
    *ierror = routine(buffer, *count, TYPE, *peer, *tag, COMM, &made);                      \
    to_fortran(1, &made, request);                                                          \
  }
POST(mpi_isend_, PMPI_Isend)
POST(mpi_irecv_, PMPI_Irecv)

void mpi_recv_(void *buffer, Integer *count, Integer *type, Integer *peer, Integer *tag,
               Integer *comm, Integer *status, Integer *ierror) {
  MPI_Status own;
  *ierror = PMPI_Recv(buffer, *count, TYPE, *peer, *tag, COMM, &own);
  widen(&own, status, 1);
}

void mpi_waitall_(Integer *count, Integer *requests, Integer *statuses, Integer *ierror) {
  MPI_Request open[MOST];
  MPI_Status own[MOST];
  to_c(*count, requests, open);
  *ierror = PMPI_Waitall(*count, open, own);
  to_fortran(*count, open, requests);
  widen(own, statuses, *count);
}

void mpi_waitsome_(Integer *count, Integer *requests, Integer *outcount, Integer *indices,
                   Integer *statuses, Integer *ierror) {
  MPI_Request open[MOST];
  MPI_Status own[MOST];
  int finished, which[MOST];
  to_c(*count, requests, open);
  *ierror = PMPI_Waitsome(*count, open, &finished, which, own);
  to_fortran(*count, open, requests);
  widen(own, statuses, *outcount = finished);
  while (finished--) indices[finished] = which[finished] + 1;
}

/* For two ranks, in place. */
void mpi_allgatherv_(void *own, Integer *count, Integer *own_type, void *all, Integer *counts,
                     Integer *starts, Integer *type, Integer *comm, Integer *ierror) {
  *ierror = PMPI_Allgatherv(own == IN_PLACE ? MPI_IN_PLACE : own, 0, MPI_DATATYPE_NULL, all,
                            (int[]){counts[0], counts[1]}, (int[]){starts[0], starts[1]}, TYPE, COMM);
}
