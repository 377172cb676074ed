/* Each rank sends 5 messages of 80 bytes round a ring, and prints its host and its preload. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static void shift(int to, int from) {
    double values[10] = {0};
    MPI_Sendrecv_replace(values, 10, MPI_DOUBLE, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) static void go_round(int rank, int size) {
    for (int lap = 0; lap < 5; lap++) {
        shift((rank + 1) % size, (rank + size - 1) % size);
    }
}

int main(int argc, char **argv) {
    char host[256];
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    go_round(rank, size);
    gethostname(host, sizeof host);
    printf("%d %s %s\n", rank, host, getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "none");
    MPI_Finalize();
    return 0;
}
