/* Starts a large buffered send five times before its receiver is ready. Open MPI then gives the
 * request a new handle at each start. */
#include <mpi.h>
#include <stdlib.h>

enum { STARTS = 5, BYTES = 1 << 20 };

int main(int argc, char **argv) {
    int rank, room = 2 * STARTS * BYTES;
    char *data = calloc(BYTES, 1);
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Buffer_attach(malloc(room), room);
        MPI_Bsend_init(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        for (int i = 0; i < STARTS; i++) {
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank == 1 && i < STARTS; i++)
        MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
