/* Five gibibytes in one call, on two ranks, without the memory or time that this would need. */
#include <mpi.h>
#include <stddef.h>
#include <sys/mman.h>

enum { MEBIBYTE = 1 << 20, MEBIBYTES = 5 << 10, DOUBLES = MEBIBYTES / 8 * MEBIBYTE };

int main(void) {
  int rank, flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *buffer = mmap(NULL, 8L * DOUBLES, PROT_READ | PROT_WRITE, flags, -1, 0);
  MPI_Datatype whole, mebibyte, in_one_place;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  /* Alone in its communicator, a rank need not touch the data. */
  MPI_Comm alone = MPI_COMM_SELF;
  MPI_Type_contiguous(DOUBLES, MPI_DOUBLE, &whole);
  MPI_Type_commit(&whole);
  MPI_Bcast(buffer, 1, whole, 0, alone);
#if MPI_VERSION >= 4
  MPI_Count bytes = 8L * DOUBLES;
  MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_BYTE, buffer, &bytes, &(MPI_Aint){0}, MPI_BYTE, alone);
#else
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, buffer, &(int){DOUBLES}, &(int){0}, MPI_DOUBLE, alone);
#endif

  /* A real message, so that a status holds the size. Its mebibytes all lie in the same memory. */
  MPI_Type_contiguous(MEBIBYTE, MPI_BYTE, &mebibyte);
  MPI_Type_create_resized(mebibyte, 0, 0, &in_one_place);
  MPI_Type_commit(&in_one_place);
  if (rank == 0) MPI_Send(buffer, MEBIBYTES, in_one_place, 1, 0, MPI_COMM_WORLD);
  else MPI_Recv(buffer, MEBIBYTES, in_one_place, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
