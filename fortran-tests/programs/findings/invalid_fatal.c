/* The argument chooses a call on which the library ends the job. */
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
    int value = 0, *bound, is_set;
    MPI_Comm copy, stale;
    if (!strcmp(argv[1], "early")) MPI_Comm_rank(MPI_COMM_WORLD, &value);
    MPI_Init(&argc, &argv);
    if (!strcmp(argv[1], "again")) MPI_Init(&argc, &argv);
    if (!strcmp(argv[1], "rank")) MPI_Send(&value, 1, MPI_INT, 5, 0, MPI_COMM_WORLD);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &is_set);
    if (!strcmp(argv[1], "tag")) MPI_Send(&value, 1, MPI_INT, 0, *bound + 1u, MPI_COMM_WORLD);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    stale = copy;
    MPI_Comm_free(&copy);
    if (!strcmp(argv[1], "freed")) MPI_Barrier(stale);
    MPI_Finalize();
    if (!strcmp(argv[1], "late")) MPI_Barrier(MPI_COMM_WORLD);
}
