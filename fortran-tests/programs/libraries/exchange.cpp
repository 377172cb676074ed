// Two ranks, through the C interface: every kind of handle and special value that differs by ABI.
#include <cstdio>
#include <mpi.h>
#include <vector>

namespace solver {
template <typename T> struct Halo {
  MPI_Comm comm;

  // Each rank sends 3 pairs of doubles into room for 8.
  T swap_with(int peer) {
    std::vector<T> sent(6, T(peer)), received(16);
    MPI_Datatype pair;
    MPI_Request requests[2];
    MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
    MPI_Type_commit(&pair);
    MPI_Irecv(received.data(), 8, pair, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
    MPI_Isend(sent.data(), 3, pair, peer, 9, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Send(sent.data(), 3, pair, MPI_PROC_NULL, 0, comm);
    MPI_Type_free(&pair);
    return received[5];
  }
};
} // namespace solver

int main() {
  int rank;
  MPI_Comm reversed;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  double total = solver::Halo<double>{reversed}.swap_with(rank);
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, reversed);
  std::printf("total %g\n", total);
  MPI_Comm_free(&reversed);
  MPI_Finalize();
}
