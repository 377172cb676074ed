// One call, inlined into a function that is not.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

namespace ring {
template <class T> struct Link {
  __attribute__((always_inline)) int pass(T *value) {
    return MPI_Bcast(value, sizeof(T), MPI_BYTE, 0, MPI_COMM_WORLD);
  }
};

__attribute__((noinline)) bool turn(double value) {
  return Link<double>().pass(&value) == MPI_SUCCESS;
}
}  // namespace ring

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  bool turned = ring::turn(argc);
  return MPI_Finalize() + !turned;
}
