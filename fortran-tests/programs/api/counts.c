/* Prints what the test interface says after each of some steps. One rank. */
#include <inttypes.h>
#include <mpi.h>
#include <mpilens.h>
#include <pthread.h>
#include <stdio.h>

static void show(const char *label, const char *routine) {
    mpilens_counts c = mpilens_get_counts(routine);
    printf("%s: %" PRIu64 " calls, %" PRIu64 "/%" PRIu64 " messages, %" PRIu64 "/%" PRIu64 " bytes\n",
           label, c.calls, c.messages_sent, c.messages_received, c.bytes_sent, c.bytes_received);
}

/* Sends 12 bytes into room for 40. */
static void *exchange(void *unused) {
    int sent[3] = {0}, received[10];
    MPI_Request request;
    MPI_Irecv(received, 10, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(sent, 3, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return unused;
}

int main(int argc, char **argv) {
    int provided;
    pthread_t thread;
    mpilens_buffer buffer;
    printf("loaded: %d\n", mpilens_is_loaded());
    show("before MPI", NULL);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    exchange(NULL);

    mpilens_reset();
    show("after reset", NULL);
    exchange(NULL);
    show("all", NULL);
    show("send", "MPI_Send");
    show("receive", "MPI_Irecv");
    printf("described: %d\n", mpilens_last_buffer(MPILENS_SENT, &buffer));

    mpilens_reset();
    MPI_Send(&provided, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF);
    show("to nobody", NULL);

    mpilens_reset();
    pthread_create(&thread, NULL, exchange, NULL);
    pthread_join(thread, NULL);
    for (int i = 1; i < 20000; i++) {
        exchange(NULL);
    }
    show("two threads", NULL);
    MPI_Finalize();
    return 0;
}
