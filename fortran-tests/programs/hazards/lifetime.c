/* Unusual ways to start, pause and end the use of MPI. */
#include "scenarios.h"
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static void never_started(void) {
  int started = 0;
  long early = 0;
  for (long i = 0; i < 5000000 && !started; i++) {
    if (i == 100000) early = peak_kilobytes();
    MPI_Initialized(&started);
  }
  REQUIRE(!started);
  REQUIRE(peak_kilobytes() - early < 4096);
}

/* Counts 2 barriers and, after a pause in which the handles are made, a send of 40 bytes. */
static void paused(void) {
  int sent[10] = {0}, received[10];
  MPI_Datatype five;
  MPI_Comm comm;
  MPI_Request request;
  MPI_Pcontrol(0);
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 3);
  MPI_Type_contiguous(1, MPI_INT, &five);
  MPI_Type_commit(&five);
  MPI_Pcontrol(1);
  barriers(MPI_COMM_WORLD, 1);
  MPI_Bcast(sent, 1, five, 0, MPI_COMM_SELF);
  MPI_Pcontrol(2);
  barriers(MPI_COMM_WORLD, 1);

  MPI_Pcontrol(0);
  MPI_Type_free(&five);
  MPI_Type_contiguous(5, MPI_INT, &five);
  MPI_Type_commit(&five);
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  MPI_Irecv(received, 2, five, 0, 0, comm, &request);
  MPI_Pcontrol(1);
  MPI_Send(sent, 2, five, 0, 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Pcontrol(0);
  MPI_Finalize();
}

static void own_handle(void) {
  Dl_info library;
  REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library));
  void *mpi = dlopen(library.dli_fname, RTLD_NOW);
  ((int (*)(int *, char ***))dlsym(mpi, "MPI_Init"))(NULL, NULL);
  ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
}

static void finish(void) {
  barriers(MPI_COMM_WORLD, 2);
  MPI_Finalize();
}

/* The handler is older than any that mpilens may install, so it runs after them. */
static void ends_at_exit(void) {
  atexit(finish);
  start(MPI_THREAD_SINGLE);
}

static int finishes_in_destructor;
__attribute__((destructor)) static void destructor(void) {
  if (finishes_in_destructor) finish();
}

static void ends_in_destructor(void) {
  finishes_in_destructor = 1;
  start(MPI_THREAD_SINGLE);
}

static void ends_without_handlers(void) {
  start(MPI_THREAD_SINGLE);
  finish();
  _exit(0);
}

/* The process lasts until its last thread ends. */
static void ends_by_pthread_exit(void) {
  start(MPI_THREAD_SINGLE);
  finish();
  pthread_exit(NULL);
}

static void ends_by_exec(void) {
  start(MPI_THREAD_SINGLE);
  finish();
  execlp("sh", "sh", "-c", "! ls -l /proc/$$/fd | grep -q '[.]mpilens$'", NULL);
  REQUIRE(!"exec");
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  int one = 1, sum = 0;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
  printf("sum %d\n", sum);
  MPI_Group_free(&group);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
}
#else
static void session(void) { REQUIRE(!"this library has sessions"); }
#endif

MAIN(SCENARIO(never_started), SCENARIO(paused), SCENARIO(own_handle), SCENARIO(ends_at_exit),
     SCENARIO(ends_in_destructor), SCENARIO(ends_without_handlers), SCENARIO(ends_by_pthread_exit),
     SCENARIO(ends_by_exec), SCENARIO(session))
