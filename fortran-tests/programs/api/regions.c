/* Marks nested regions, with a routine of its own in each. With an argument it marks badly. */
#include <mpi.h>
#include <mpilens.h>
#include <stdio.h>

static void balanced(void) {
    double value = 1;
    mpilens_region_begin("solve");
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < 4; step++) {
        mpilens_region_begin("step");
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Pcontrol(5);
        MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        MPI_Pcontrol(-5);
        mpilens_region_end("step");
    }
    mpilens_region_end("solve");
    printf("%.0f\n", value);
}

static void unbalanced(void) {
    mpilens_region_end("never begun");
    mpilens_region_begin("never ended");
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (argc > 1) {
        unbalanced();
    } else {
        balanced();
    }
    MPI_Finalize();
    return 0;
}
