/* A second tool that can hold a call after the library has released its handle. */
#include <mpi.h>
#include <semaphore.h>

_Thread_local int is_held;
sem_t has_released, may_return;

static int hold(int error) {
  if (is_held) sem_post(&has_released), sem_wait(&may_return);
  return error;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status) { return hold(PMPI_Wait(request, status)); }
int MPI_Request_free(MPI_Request *request) { return hold(PMPI_Request_free(request)); }
int MPI_Type_free(MPI_Datatype *type) { return hold(PMPI_Type_free(type)); }
int MPI_Comm_free(MPI_Comm *comm) { return hold(PMPI_Comm_free(comm)); }
