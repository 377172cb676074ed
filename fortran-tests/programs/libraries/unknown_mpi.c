#include "unknown_mpi.h"
#include <stdlib.h>
#include <string.h>

static int message[16];

static void require(int condition) {
  if (!condition) abort();
}

int PMPI_Init(int *argc, char ***argv) { return 0; }
int PMPI_Finalize(void) { return 0; }
double PMPI_Wtime(void) { return 2.5; }

int PMPI_Comm_rank(int comm, int *rank) {
  require(comm == WORLD);
  return *rank = 0;
}

int PMPI_Send(const void *buffer, int count, int type, int peer, int tag, int comm) {
  require(type == INT && comm == WORLD);
  memcpy(message, buffer, count * sizeof(int));
  return 0;
}

int PMPI_Recv(void *buffer, int count, int type, int peer, int tag, int comm, int *status) {
  require(type == INT && comm == WORLD && status == NULL);
  memcpy(buffer, message, count * sizeof(int));
  return 0;
}

#pragma weak MPI_Init = PMPI_Init
#pragma weak MPI_Finalize = PMPI_Finalize
#pragma weak MPI_Wtime = PMPI_Wtime
#pragma weak MPI_Comm_rank = PMPI_Comm_rank
#pragma weak MPI_Send = PMPI_Send
#pragma weak MPI_Recv = PMPI_Recv
