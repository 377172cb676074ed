/* One of everything that a trace can show. For 3 ranks. */
#include <mpi.h>
#include <pthread.h>

static int rank, data[64], room[64];

static void *on_a_thread(void *request) {
    MPI_Iallreduce(data, room, 5, MPI_INT, MPI_SUM, MPI_COMM_WORLD, request);
    return NULL;
}

/* Each rank sends 16 and then 32 bytes to the next. */
static void ring(void) {
    int next = (rank + 1) % 3, previous = (rank + 2) % 3;
    MPI_Request requests[2];
    MPI_Pcontrol(3);
    MPI_Sendrecv(data, 4, MPI_INT, next, 1, room, 64, MPI_INT, previous, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Pcontrol(4);
    MPI_Irecv(room, 64, MPI_INT, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(data, 8, MPI_INT, next, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Pcontrol(-4);
    MPI_Pcontrol(-3);
}

/* World rank 2 sends 12 bytes to world rank 0 under reversed numbers, and 20 across groups. */
static void communicators(void) {
    MPI_Comm reversed, side, across;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    if (rank == 2) MPI_Send(data, 3, MPI_INT, 2, 3, reversed);
    if (rank == 0) MPI_Recv(room, 3, MPI_INT, 0, 3, reversed, MPI_STATUS_IGNORE);
    MPI_Bcast(data, 6, MPI_INT, 0, reversed);

    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 9, &across);
    if (rank == 2) MPI_Send(data, 5, MPI_INT, 0, 4, across);
    if (rank == 0) MPI_Recv(room, 5, MPI_INT, 1, 4, across, MPI_STATUS_IGNORE);
    MPI_Bcast(data, 7, MPI_INT, rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, across);
    MPI_Barrier(MPI_COMM_SELF);
}

static void nothing_moves(void) {
    int found;
    MPI_Request request;
    MPI_Send(data, 1, MPI_INT, MPI_PROC_NULL, 5, MPI_COMM_WORLD);
    MPI_Irecv(room, 1, MPI_INT, MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &request);
    for (int turn = 0; turn < 50; turn++) {
        MPI_Test(&request, &found, MPI_STATUS_IGNORE);
        MPI_Iprobe(MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void) {
    int level;
    MPI_Request request;
    MPI_Win window;
    pthread_t thread;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    ring();
    communicators();
    nothing_moves();

    pthread_create(&thread, NULL, on_a_thread, &request);
    pthread_join(thread, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Win_create(room, sizeof room, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 1) MPI_Put(data, 9, MPI_INT, 2, 0, 9, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Finalize();
}
