/* One line fails three times, by way of two callers of its caller. No buffer is attached. */
#include <mpi.h>

static int value;

static void fail(void) { MPI_Bsend(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF); }

static void solve(void) { fail(); }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  solve();
  for (int i = 0; i < 2; i++) solve();
  return MPI_Finalize();
}
