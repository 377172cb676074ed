/* Five gibibytes in one call, on two ranks. Every mebibyte of a buffer is the same memory. */
#define _GNU_SOURCE
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20, MEBIBYTES = 5 << 10 };

static void *five_gibibytes(void) {
  size_t length = (size_t)MEBIBYTES * MEBIBYTE;
  char *buffer = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  int memory = memfd_create("mebibyte", 0);
  if (buffer == MAP_FAILED || ftruncate(memory, MEBIBYTE)) _exit(3);
  for (size_t at = 0; at < length; at += MEBIBYTE)
    mmap(buffer + at, MEBIBYTE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory, 0);
  return buffer;
}

int main(void) {
  MPI_Init(NULL, NULL);
  void *buffer = five_gibibytes();
  int rank;
  MPI_Datatype whole;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  /* Alone in its communicator, a rank need not touch the data. */
  MPI_Type_contiguous(MEBIBYTES / 8 * MEBIBYTE, MPI_DOUBLE, &whole);
  MPI_Type_commit(&whole);
  MPI_Bcast(buffer, 1, whole, 0, MPI_COMM_SELF);
  MPI_Type_free(&whole);
#if MPI_VERSION >= 4
  MPI_Count bytes = (MPI_Count)MEBIBYTES * MEBIBYTE;
  MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_BYTE, buffer, &bytes, &(MPI_Aint){0}, MPI_BYTE, MPI_COMM_SELF);
  if (rank == 0) MPI_Send_c(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  else MPI_Recv_c(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#else
  int doubles = MEBIBYTES / 8 * MEBIBYTE;
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, buffer, &doubles, &(int){0}, MPI_DOUBLE, MPI_COMM_SELF);
  if (rank == 0) MPI_Send(buffer, doubles, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  else MPI_Recv(buffer, doubles, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
  return MPI_Finalize();
}
