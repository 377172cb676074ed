/* Nanoseconds a call, best of 7 rounds. Usage: patterns deep|poll CALLS
 *   deep  a null send 12 frames down, from two callers in turn that differ only at the top
 *   poll  MPI_Test of a receive that never finishes */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double value;
static volatile int sink;

/* The store after each call keeps it from becoming a jump. */
#define LEVEL(name, call) \
    __attribute__((noipa)) static void name(void) { call; sink = 0; }

LEVEL(level1, MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD))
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
