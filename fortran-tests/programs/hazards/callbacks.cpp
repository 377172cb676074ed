// Callbacks that call MPI, end in a tail call to it, or never return. After each escape from an
// error handler come barriers from the same, a deeper and a shallower frame: 12 in all.
#include <csetjmp>
#include <cstdio>
#include <mpi.h>
#include <stdexcept>

static std::jmp_buf escape;
static int numbers[4];

static void throwing(MPI_Comm *, int *, ...) { throw std::runtime_error("thrown"); }
static void jumping(MPI_Comm *, int *, ...) { std::longjmp(escape, 1); }

static void handle_errors_with(MPI_Comm_errhandler_function *function) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(function, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);
}

[[gnu::noinline]] static void deep_barrier() {
  volatile char untouched[32768];
  untouched[0] = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  untouched[1] = untouched[0];
}

[[gnu::noinline]] static void fail_and_go_on(bool by_jump) {
  handle_errors_with(by_jump ? jumping : throwing);
  try {
    if (!setjmp(escape)) MPI_Send(numbers, 4, MPI_INT, 99, 0, MPI_COMM_WORLD);
    std::puts("jumped");
  } catch (const std::exception &error) {
    std::puts(error.what());
  }
  deep_barrier();
  MPI_Barrier(MPI_COMM_WORLD);
  std::fflush(stdout);
}

// Optimised, this is a jump, so the return address lies in the MPI library.
static int free_inner(MPI_Comm, int, void *inner, void *) {
  return MPI_Comm_free(static_cast<MPI_Comm *>(inner));
}

// Runs inside MPI_Finalize, and ignores statuses while its own caller may be ignoring others.
static int exchange(MPI_Comm, int, void *, void *) {
  int received[4];
  MPI_Request requests[2];
  MPI_Irecv(received, 4, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(numbers, 3, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  std::puts("exchanged");
  return MPI_SUCCESS;
}

static int query(void *, MPI_Status *status) {
  exchange(MPI_COMM_NULL, 0, nullptr, nullptr);
  MPI_Status_set_cancelled(status, 0);
  MPI_Status_set_elements(status, MPI_BYTE, 0);
  return MPI_SUCCESS;
}

// One Waitall completes an 8-byte receive, and a generalized request whose callback calls Waitall.
static void nest_completions() {
  int received[4];
  MPI_Request requests[2];
  MPI_Irecv(received, 4, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[0]);
  MPI_Send(numbers, 2, MPI_INT, 0, 7, MPI_COMM_WORLD);
  auto release = [](void *) -> int { return MPI_SUCCESS; };
  auto cancel = [](void *, int) -> int { return MPI_SUCCESS; };
  MPI_Grequest_start(query, release, cancel, nullptr, &requests[1]);
  MPI_Grequest_complete(requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void attach(MPI_Comm comm, MPI_Comm_delete_attr_function *on_delete, void *value) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(comm, key, value);
}

int main() {
  MPI_Init(nullptr, nullptr);
  for (int round = 0; round < 4; round++) {
    fail_and_go_on(round % 2);
    MPI_Barrier(MPI_COMM_WORLD);
  }

  MPI_Comm outer, inner;
  MPI_Comm_dup(MPI_COMM_WORLD, &outer);
  MPI_Comm_dup(MPI_COMM_WORLD, &inner);
  attach(outer, free_inner, &inner);
  MPI_Comm_free(&outer);

  nest_completions();
  attach(MPI_COMM_SELF, exchange, nullptr);
  MPI_Finalize();
}
