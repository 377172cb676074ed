/* Coroutines that are switched inside MPI calls, from three kinds of callback. A scheduler resumes
 * them in a shuffled order, so calls end in another order than they began in. It makes a barrier
 * of its own after each turn, and prints how many turns there were. */
#include "scenarios.h"
#include <pthread.h>
#include <ucontext.h>

enum { COROUTINES = 4, ROUNDS = 25, STACK_BYTES = 1 << 17 };

static struct coroutine {
  ucontext_t context;
  char stack[STACK_BYTES];
  int received[COROUTINES], is_done;
} coroutines[COROUTINES], *running;

static ucontext_t scheduler;
/* If set, all coroutines run here, and each one's frames are copied in and out. */
static char *shared_stack;
static MPI_Op yielding_sum;

static void yield(void) { swapcontext(&running->context, &scheduler); }

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
  yield();
  *(int *)inout += *(int *)in;
}

static void on_error(MPI_Comm *comm, int *code, ...) { yield(); }

static int query(void *state, MPI_Status *status) {
  yield();
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int is_complete) { return MPI_SUCCESS; }

/* Coroutine `number` sends itself `number + 1` integers in each round. */
static void body(int number) {
  int *received = coroutines[number].received, sum = 0;
  for (int round = 0; round < ROUNDS; round++) {
    int sent[COROUTINES] = {round};
    MPI_Request requests[2];
    MPI_Grequest_start(query, release, cancel, NULL, &requests[0]);
    MPI_Grequest_complete(requests[0]);
    MPI_Irecv(received, COROUTINES, MPI_INT, 0, number, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(sent, number + 1, MPI_INT, 0, number, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Reduce_local(received, &sum, 1, MPI_INT, yielding_sum);
    MPI_Ssend(sent, 0, MPI_INT, 99, 0, MPI_COMM_WORLD); /* Fails: there is no such rank. */
  }
  REQUIRE(sum == ROUNDS * (ROUNDS - 1) / 2);
  coroutines[number].is_done = 1;
}

static void create(int number) {
  struct coroutine *new = &coroutines[number];
  getcontext(&new->context);
  new->context.uc_stack.ss_sp = shared_stack ? shared_stack : new->stack;
  new->context.uc_stack.ss_size = STACK_BYTES;
  new->context.uc_link = &scheduler;
  makecontext(&new->context, (void (*)(void))body, 1, number);
  if (shared_stack) memcpy(new->stack, shared_stack, STACK_BYTES);
}

static void *resume(void *unused) {
  if (shared_stack) memcpy(shared_stack, running->stack, STACK_BYTES);
  swapcontext(&scheduler, &running->context);
  if (shared_stack) memcpy(running->stack, shared_stack, STACK_BYTES);
  return NULL;
}

static void schedule(int uses_threads) {
  MPI_Errhandler handler;
  int turns = 0;
  start(MPI_THREAD_SERIALIZED);
  MPI_Op_create(add, 1, &yielding_sum);
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  for (int number = 0; number < COROUTINES; number++) create(number);
  for (unsigned seed = 1, left = COROUTINES; left;) {
    pthread_t thread;
    running = &coroutines[rand_r(&seed) % COROUTINES];
    if (running->is_done) continue;
    if (uses_threads && rand_r(&seed) % 2) {
      REQUIRE(!pthread_create(&thread, NULL, resume, NULL) && !pthread_join(thread, NULL));
    } else {
      resume(NULL);
    }
    left -= running->is_done, turns++;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  printf("%d\n", turns);
}

static void own_stacks(void) { schedule(0); }
static void changing_threads(void) { schedule(1); }

static void one_stack(void) {
  static char memory[STACK_BYTES];
  shared_stack = memory;
  schedule(0);
}

/* To the shim, each switch then looks like a jump out of the call. */
static void the_threads_stack(void) {
  char memory[STACK_BYTES];
  shared_stack = memory;
  schedule(0);
}

MAIN(SCENARIO(own_stacks), SCENARIO(changing_threads), SCENARIO(one_stack),
     SCENARIO(the_threads_stack))
