/* The share of two seconds for which a busy thread, 30 frames deep, is kept from its work.
 * It reads the clock without pause, and adds up the gaps. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

#define SECONDS 2.0
#define LEAST_GAP 0.5e-6

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

__attribute__((noinline)) static double lost_seconds(int depth) {
    volatile double lost = 0;
    if (depth > 0) return lost = lost_seconds(depth - 1);
    for (double start = now(), last = start, next; last - start < SECONDS; last = next) {
        next = now();
        if (next - last > LEAST_GAP) lost += next - last;
    }
    return lost;
}

int main(void) {
    MPI_Init(0, 0);
    printf("lost_percent %.3f\n", 100 * lost_seconds(30) / SECONDS);
    MPI_Finalize();
}
