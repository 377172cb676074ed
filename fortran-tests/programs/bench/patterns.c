/* Nanoseconds for calls that do not simply repeat, best of 7 rounds. Usage: patterns MODE CALLS
 *   deep        a null send 12 frames down, from two callers in turn that differ only at the top
 *   neighbours  a null send whose tag goes round six values, as in a loop over neighbours
 *   changing    a null send whose tag never repeats
 *   halo        Irecv and Isend for each of six tags, to the rank itself, and one Waitall
 *   poll        MPI_Test of a receive that never finishes */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double value;
static volatile int sink;

/* The store after each call keeps it from becoming a jump. */
#define LEVEL(name, call) \
    __attribute__((noipa)) static void name(void) { call; sink = 0; }

#define SEND(tag) MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, tag, MPI_COMM_WORLD)

LEVEL(level1, SEND(0))
LEVEL(level2, level1())
LEVEL(level3, level2())
LEVEL(level4, level3())
LEVEL(level5, level4())
LEVEL(level6, level5())
LEVEL(level7, level6())
LEVEL(level8, level7())
LEVEL(level9, level8())
LEVEL(level10, level9())
LEVEL(one_caller, level10())
LEVEL(other_caller, level10())

enum { SIDES = 6 };

static void halo(void) {
    static double edges[SIDES];
    MPI_Request requests[2 * SIDES];
    for (int side = 0; side < SIDES; side++)
        MPI_Irecv(&edges[side], 1, MPI_DOUBLE, 0, side, MPI_COMM_SELF, &requests[side]);
    for (int side = 0; side < SIDES; side++)
        MPI_Isend(&value, 1, MPI_DOUBLE, 0, side, MPI_COMM_SELF, &requests[SIDES + side]);
    MPI_Waitall(2 * SIDES, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    long calls = atol(argv[2]);
    double best = 1e30;
    MPI_Request request;
    int flag;
    MPI_Init(&argc, &argv);
    MPI_Irecv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
    for (int round = 0; round < 7; round++) {
        double start = MPI_Wtime();
        if (!strcmp(mode, "deep"))
            for (long i = 0; i < calls; i += 2) one_caller(), other_caller();
        else if (!strcmp(mode, "neighbours"))
            for (long i = 0; i < calls; i++) SEND(i % 6);
        else if (!strcmp(mode, "changing"))
            for (long i = 0; i < calls; i++) SEND(i);
        else if (!strcmp(mode, "halo"))
            for (long i = 0; i < calls; i += 2 * SIDES + 1) halo();
        else
            for (long i = 0; i < calls; i++) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        double each = (MPI_Wtime() - start) * 1e9 / calls;
        if (each < best) best = each;
    }
    printf("ns_per_call %.1f\n", best);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
