/* Uses a session and no MPI_Init. With an argument, it leaves the session open. */
#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  return argc > 1 ? 0 : MPI_Session_finalize(&session);
}
