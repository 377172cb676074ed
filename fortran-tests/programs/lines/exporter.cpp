// A library that is stripped of all but its dynamic symbols.
#include <mpi.h>

namespace md {
struct Comm {
  static void reverse();
};

void Comm::reverse() {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_SELF);
}
}  // namespace md

// Lies just past the end of an exported function, and must not be given its name.
static void unexported() {
  int value = 0;
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

void step() {
  MPI_Init(nullptr, nullptr);
  md::Comm::reverse();
  unexported();
  MPI_Finalize();
}
