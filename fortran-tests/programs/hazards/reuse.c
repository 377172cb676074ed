/* One thread is given a handle while another is still inside the call that released it. One rank. */
#include "scenarios.h"
#include <pthread.h>
#include <semaphore.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

extern _Thread_local int is_held;
extern sem_t has_released, may_return;
void fortran_barrier(MPI_Fint comm);

static int sent[8], received[2][8];
static MPI_Request old, new;
static MPI_Datatype type;
static MPI_Comm comm;
static pthread_t releaser;

static void *held(void *release) {
  is_held = 1;
  ((void (*)(void))release)();
  return NULL;
}

/* Returns once the library has done its part of `release`, and before mpilens has done its own. */
static void begin(void (*release)(void)) {
  sem_init(&has_released, 0, 0), sem_init(&may_return, 0, 0);
  pthread_create(&releaser, NULL, held, (void *)release);
  sem_wait(&has_released);
}

static void end(void) {
  sem_post(&may_return);
  pthread_join(releaser, NULL);
}

static void wait_for_old(void) { MPI_Wait(&old, IGNORE); }
static void free_old(void) { MPI_Request_free(&old); }
static void free_type(void) { MPI_Type_free(&type); }
static void free_comm(void) { MPI_Comm_free(&comm); }

/* Receives 12 bytes through the handle that `release` gives up. */
static void take_over(void (*release)(void)) {
  MPI_Request handle = old;
  begin(release);
  MPI_Irecv(received[1], 8, MPI_INT, 0, 1, WORLD, &new); /* the heir */
  printf("%s\n", new == handle ? "reused" : "fresh");
  end();
  MPI_Send(sent, 3, MPI_INT, 0, 1, WORLD);
  MPI_Wait(&new, IGNORE);
}

static void requests(void) {
  start(MPI_THREAD_MULTIPLE);
  MPI_Irecv(received[0], 8, MPI_INT, 0, 0, WORLD, &old); /* the first owner */
  MPI_Send(sent, 1, MPI_INT, 0, 0, WORLD);
  take_over(wait_for_old);
  /* Two, since mpilens must tell apart persistent requests that were never started. */
  MPI_Recv_init(received[0], 8, MPI_INT, 0, 0, WORLD, &old);
  MPI_Request handle = old;
  begin(free_old);
  MPI_Recv_init(received[1], 8, MPI_INT, 0, 1, WORLD, &new); /* the persistent heir */
  printf("%s\n", new == handle ? "reused" : "fresh");
  end();
  MPI_Start(&new);
  MPI_Send(sent, 5, MPI_INT, 0, 1, WORLD);
  MPI_Wait(&new, IGNORE);
  old = new;
  take_over(free_old);
  MPI_Finalize();
}

/* Sends 4 and then 8 bytes from one line. */
static void datatypes(void) {
  start(MPI_THREAD_MULTIPLE);
  for (int length = 1; length <= 2; length++) {
    if (length == 2) begin(free_type);
    MPI_Datatype made;
    MPI_Type_contiguous(length, MPI_INT, &made);
    MPI_Type_commit(&made);
    MPI_Sendrecv(sent, 1, made, 0, 0, received[0], 8, MPI_INT, 0, 0, WORLD, IGNORE);
    if (length == 2) end();
    type = made;
  }
  MPI_Finalize();
}

static void *duplicate(void *made) {
  MPI_Comm_dup(WORLD, made);
  return NULL;
}

/* Calls one barrier on each of two communicators. Another thread's heap holds the first. */
static void communicators(void) {
  start(MPI_THREAD_MULTIPLE);
  pthread_create(&releaser, NULL, duplicate, &comm);
  pthread_join(releaser, NULL);
  for (int round = 0; round < 2; round++) {
    MPI_Comm used = comm;
    if (round == 1) begin(free_comm), duplicate(&used);
    fortran_barrier(MPI_Comm_c2f(used));
  }
  end();
  MPI_Finalize();
}

MAIN(SCENARIO(requests), SCENARIO(datatypes), SCENARIO(communicators))
