/* The peak memory of a process whose threads make null sends. Usage: footprint THREADS CALLS */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static long calls;

static void *send_all(void *unused) {
    double value = 0;
    for (long i = 0; i < calls; i++) MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return unused;
}

int main(int argc, char **argv) {
    int count = atoi(argv[1]), provided;
    pthread_t threads[count];
    calls = atol(argv[2]);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, send_all, NULL);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    MPI_Finalize();

    char line[256];
    long kibibytes;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (sscanf(line, "VmHWM: %ld", &kibibytes) == 1) printf("peak_kibibytes %ld\n", kibibytes);
    return 0;
}
