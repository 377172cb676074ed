/* A halo exchange on a periodic grid must send four messages, each one edge long. */
#include <mpi.h>
#include <mpilens.h>
#include <stdio.h>

enum { EDGE = 32, SIDES = 4 };

static void exchange(MPI_Comm grid, double edges[SIDES][EDGE], double halos[SIDES][EDGE]) {
    MPI_Request requests[2 * SIDES];
    MPI_Status statuses[2 * SIDES];
    int neighbours[SIDES];
    MPI_Cart_shift(grid, 0, 1, &neighbours[0], &neighbours[1]);
    MPI_Cart_shift(grid, 1, 1, &neighbours[2], &neighbours[3]);
    for (int side = 0; side < SIDES; side++) {
        int peer = neighbours[side], opposite = side ^ 1;
        MPI_Irecv(halos[side], EDGE, MPI_DOUBLE, peer, opposite, grid, &requests[2 * side]);
        MPI_Isend(edges[side], EDGE, MPI_DOUBLE, peer, side, grid, &requests[2 * side + 1]);
    }
    MPI_Waitall(2 * SIDES, requests, statuses);
}

static void expect(const char *what, uint64_t found, uint64_t expected) {
    if (found != expected) {
        fprintf(stderr, "%s: %llu, expected %llu\n", what, (unsigned long long)found,
                (unsigned long long)expected);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv) {
    static double edges[SIDES][EDGE], halos[SIDES][EDGE];
    int size, extents[2] = {0, 0}, periodic[2] = {1, 1};
    MPI_Comm grid;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, extents);
    MPI_Cart_create(MPI_COMM_WORLD, 2, extents, periodic, 0, &grid);

    mpilens_reset();
    exchange(grid, edges, halos);

    mpilens_counts all = mpilens_get_counts(NULL);
    expect("messages sent", all.messages_sent, SIDES);
    expect("bytes sent", all.bytes_sent, sizeof edges);
    expect("bytes received", all.bytes_received, sizeof halos);
    expect("barriers", mpilens_get_counts("MPI_Barrier").calls, 0);

    MPI_Comm_free(&grid);
    MPI_Finalize();
    return 0;
}
