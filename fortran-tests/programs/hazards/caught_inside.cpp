// Inside a Waitall, a callback makes calls whose error handler throws, and catches that itself.
// The Waitall then goes on, and fills in the statuses that the shim has lent it.
#include <cstdio>
#include <mpi.h>

enum { ROUNDS = 20 };
static int numbers[4], caught;

static void throwing(MPI_Comm *, int *code, ...) { throw *code; }

static int query(void *, MPI_Status *status) {
  int unused[4];
  try {
    MPI_Recv(unused, 4, MPI_INT, 99, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } catch (int) {
    caught++;
  }
  // After every other exception, the next thing that the shim sees is the end of the Waitall.
  if (caught % 2) MPI_Barrier(MPI_COMM_WORLD);
  PMPI_Status_set_cancelled(status, 0);
  return PMPI_Status_set_elements(status, MPI_BYTE, 0);
}

int main() {
  MPI_Errhandler handler;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_create_errhandler(throwing, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  auto release = [](void *) -> int { return MPI_SUCCESS; };
  auto cancel = [](void *, int) -> int { return MPI_SUCCESS; };
  for (int round = 0; round < ROUNDS; round++) {
    int received[4];
    MPI_Request requests[2];
    MPI_Grequest_start(query, release, cancel, nullptr, &requests[0]);
    MPI_Grequest_complete(requests[0]);
    MPI_Irecv(received, 4, MPI_INT, 0, round, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(numbers, 1 + round % 4, MPI_INT, 0, round, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Finalize();
  std::printf("%d\n", caught);
}
