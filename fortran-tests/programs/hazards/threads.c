/* Threads that share requests, come and go, or make very many calls. One rank. */
#include "scenarios.h"
#include <pthread.h>
#include <time.h>

enum { THREADS = 8, BATCH = 10 };
static MPI_Request requests[THREADS][2 * BATCH];
static int received[THREADS][BATCH][4];
static long calls_each;
static pthread_key_t key;
static pthread_barrier_t gate;

static void in_threads(void *(*work)(void *), size_t stack_bytes) {
  pthread_t threads[THREADS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
  for (long i = 0; i < THREADS; i++)
    REQUIRE(!pthread_create(&threads[i], &attributes, work, (void *)i));
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void *post(void *number) {
  static const int sent[3];
  long me = (long)number;
  for (int i = 0; i < BATCH; i++) {
    MPI_Irecv(received[me][i], 4, MPI_INT, 0, me, MPI_COMM_WORLD, &requests[me][2 * i]);
    MPI_Isend(sent, 3, MPI_INT, 0, me, MPI_COMM_WORLD, &requests[me][2 * i + 1]);
  }
  return NULL;
}

static void *finish_a_neighbours(void *number) {
  MPI_Request *theirs = requests[((long)number + 1) % THREADS];
  for (int i = 0; i < BATCH; i++) MPI_Wait(&theirs[i], MPI_STATUS_IGNORE);
  MPI_Waitall(BATCH, theirs + BATCH, MPI_STATUSES_IGNORE);
  return NULL;
}

/* In each of 40 rounds, 8 new threads post 10 exchanges of 12 bytes and 8 more finish them. */
static void hands_over(void) {
  long early = 0;
  start(MPI_THREAD_MULTIPLE);
  for (int round = 0; round < 40; round++) {
    if (round == 10) early = peak_kilobytes();
    in_threads(post, 0);
    in_threads(finish_a_neighbours, 0);
  }
  printf("{\"grown_kilobytes\": %ld}\n", peak_kilobytes() - early);
  MPI_Finalize();
}

static void last_words(void *unused) {
  int flag;
  MPI_Is_thread_main(&flag);
}

static void *call_while_ending(void *unused) {
  int level;
  pthread_setspecific(key, &key);
  MPI_Query_thread(&level);
  return NULL;
}

/* 8 threads on small stacks make one call, and another from a destructor as they end. */
static void small_stacks(void) {
  start(MPI_THREAD_MULTIPLE);
  pthread_key_create(&key, last_words);
  in_threads(call_while_ending, 48 << 10);
  MPI_Finalize();
}

static double processor_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

/* Does `work` ten times, and prints the memory and the time of the second and the last. */
static void in_tenths(void (*work)(long count)) {
  long early = 0;
  double seconds[10];
  for (int tenth = 0; tenth < 10; tenth++) {
    double before = processor_seconds();
    work(atol(arguments[0]) / 10);
    seconds[tenth] = processor_seconds() - before;
    if (tenth == 1) early = peak_kilobytes();
  }
  printf("{\"early_kilobytes\": %ld, \"grown_kilobytes\": %ld, ", early, peak_kilobytes() - early);
  printf("\"early_seconds\": %.3f, \"late_seconds\": %.3f}\n", seconds[1], seconds[9]);
  MPI_Finalize();
}

static void *send_to_nobody(void *unused) {
  for (int tenth = 0; tenth < 10; tenth++) {
    pthread_barrier_wait(&gate);
    for (long i = 0; i < calls_each; i++)
      MPI_Send(&i, 1, MPI_LONG, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    pthread_barrier_wait(&gate);
  }
  return NULL;
}

static void let_threads_send(long count) {
  calls_each = count / THREADS;
  pthread_barrier_wait(&gate);
  pthread_barrier_wait(&gate);
}

static void many_calls(void) {
  pthread_t thread;
  start(MPI_THREAD_MULTIPLE);
  pthread_barrier_init(&gate, NULL, THREADS + 1);
  for (int i = 0; i < THREADS; i++) pthread_create(&thread, NULL, send_to_nobody, NULL);
  in_tenths(let_threads_send);
}

/* A new communicator, datatype and two requests carry 4, 8, 12 or 16 bytes, in turn. */
static void make_and_free(long count) {
  int sent[4] = {0}, arrived[4];
  for (long i = 0; i < count; i++) {
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request pair[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_contiguous(1 + i % 4, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(arrived, 1, type, 0, 0, comm, &pair[0]);
    MPI_Isend(sent, 1, type, 0, 0, comm, &pair[1]);
    MPI_Type_free(&type);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comm);
  }
}

static void many_handles(void) {
  start(MPI_THREAD_SINGLE);
  in_tenths(make_and_free);
}

MAIN(SCENARIO(hands_over), SCENARIO(small_stacks), SCENARIO(many_calls), SCENARIO(many_handles))
