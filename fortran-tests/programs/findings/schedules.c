/* For three ranks. Every scene finishes if small messages are buffered, and starts with a barrier. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define ONE(buffer) buffer, 1, MPI_INT
#define ANY MPI_ANY_SOURCE
#define IGNORE MPI_STATUS_IGNORE

static int me, other, out[3], in[3], flag, which;
static MPI_Request requests[3];

static void pause_a_little(void) { usleep(30000); }

static void ring(void) {
  for (int step = 0; step < 4; step++) {
    MPI_Send(ONE(out), (me + 1) % 3, 1, WORLD); /* always: potential-deadlock */
    MPI_Recv(ONE(in), (me + 2) % 3, 1, WORLD, IGNORE);
  }
}

static void waits_before_receiving(void) {
  if (me == 2) return;
  MPI_Isend(ONE(out), other, 2, WORLD, requests);
  MPI_Wait(requests, IGNORE); /* always: potential-deadlock */
  MPI_Recv(ONE(in), other, 2, WORLD, IGNORE);
}

static void persistent_and_waitany(void) {
  if (me == 2) return;
  MPI_Send_init(ONE(out), other, 3, WORLD, requests);
  MPI_Start(requests);
  MPI_Waitany(1, requests, &which, IGNORE); /* always: potential-deadlock */
  MPI_Recv(ONE(in), other, 3, WORLD, IGNORE);
  MPI_Request_free(requests);
}

static void tags_out_of_order(void) {
  if (me == 0) {
    MPI_Send(ONE(out), 1, 4, WORLD); /* always: potential-deadlock */
    MPI_Send(ONE(out), 1, 5, WORLD);
  } else if (me == 1) {
    MPI_Probe(0, 5, WORLD, IGNORE);
    MPI_Recv(ONE(in), 0, 4, WORLD, IGNORE);
    MPI_Recv(ONE(in), 0, 5, WORLD, IGNORE);
  }
}

static void send_across_a_barrier(void) {
  if (me == 0) MPI_Send(ONE(out), 1, 6, WORLD); /* always: potential-deadlock */
  MPI_Barrier(WORLD);
  if (me == 1) MPI_Recv(ONE(in), ANY, 6, WORLD, IGNORE);
}

static void root_leaves_early(void) {
  if (me == 2) MPI_Recv(ONE(in), 0, 7, WORLD, IGNORE);
  MPI_Bcast(ONE(out), 0, WORLD); /* always: potential-deadlock */
  if (me == 0) MPI_Send(ONE(out), 2, 7, WORLD);
}

/* The file keeps the hang from striking. */
static void wildcard_takes_what_another_needs(void) {
  while (me == 2 && unlink("matched")) pause_a_little();
  if (me > 0) MPI_Send(ONE(out), 0, 8, WORLD);
  if (me > 0) return;
  MPI_Recv(in, 1, MPI_INT, ANY, 8, WORLD, MPI_STATUS_IGNORE); /* always: potential-deadlock */
  fclose(fopen("matched", "w"));
  MPI_Recv(in, 1, MPI_INT, 2, 8, WORLD, IGNORE);
}

static void source_follows_from_the_status(void) {
  MPI_Status status;
  if (me > 0) MPI_Send(ONE(out), 0, 9, WORLD);
  if (me > 0) return;
  MPI_Recv(ONE(in), ANY, 9, WORLD, &status); /* remark: message-race */
  MPI_Recv(ONE(in), 3 - status.MPI_SOURCE, 9, WORLD, IGNORE);
}

static void source_follows_from_the_data(void) {
  if (me > 0) MPI_Send(ONE(&me), 0, 26, WORLD);
  if (me > 0) return;
  MPI_Recv(&which, 1, MPI_INT, ANY, 26, WORLD, MPI_STATUS_IGNORE); /* remark: message-race */
  MPI_Recv(in, 1, MPI_INT, 3 - which, 26, WORLD, IGNORE);
}

static void source_is_computed_from_the_data(void) {
  if (me > 0) MPI_Send(ONE(&me), 0, 27, WORLD);
  if (me > 0) return;
  MPI_Recv(&which, 1, MPI_INT, ANY, 27, WORLD, MPI_STATUS_IGNORE); /* remark: message-race */
  int second = 3 - which;
  MPI_Recv(&which, 1, MPI_INT, second, 27, WORLD, IGNORE);
}

static int meet(MPI_Comm self, int key, void *value, void *state) { return MPI_Barrier(WORLD); }

static void callback_inside_finalize(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void probes_race(void) {
  MPI_Status status;
  MPI_Message message;
  for (int tag = 10; tag < 12 && me > 0; tag++) MPI_Send(ONE(out), 0, tag, WORLD);
  for (int i = 0; i < 2 && me == 0; i++) {
    MPI_Probe(ANY, 10, WORLD, &status); /* remark: message-race */
    MPI_Recv(ONE(in), status.MPI_SOURCE, 10, WORLD, IGNORE);
  }
  for (int i = 0; i < 2 && me == 0; i++) {
    MPI_Mprobe(ANY, 11, WORLD, &message, IGNORE); /* remark: message-race */
    MPI_Mrecv(ONE(in), &message, IGNORE);
  }
}

static void barrier_orders_the_wildcards(void) {
  for (int sender = 1; sender < 3; sender++) {
    if (me == sender) MPI_Send(ONE(out), 0, 12, WORLD);
    if (me == 0) MPI_Recv(ONE(in), ANY, MPI_ANY_TAG, WORLD, IGNORE);
    MPI_Barrier(WORLD);
  }
}

static void synchronous_send_orders_the_wildcards(void) {
  if (me == 0) {
    for (int i = 0; i < 2; i++) MPI_Irecv(ONE(in + i), ANY, 13, WORLD, requests + i);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  if (me == 2) MPI_Recv(ONE(in), 1, 14, WORLD, IGNORE);
  if (me > 0) MPI_Ssend(ONE(out), 0, 13, WORLD);
  if (me == 1) MPI_Send(ONE(out), 2, 14, WORLD);
}

static void safe_exchanges(void) {
  static char attached[1000];
  void *detached;
  MPI_Message message;
  if (me == 2) return;
  MPI_Buffer_attach(attached, sizeof attached);
  MPI_Bsend(ONE(out), other, 15, WORLD);
  MPI_Recv(ONE(in), other, 15, WORLD, IGNORE);
  MPI_Buffer_detach(&detached, &which);

  MPI_Sendrecv(ONE(out), other, 16, ONE(in), other, 16, WORLD, IGNORE);

  MPI_Isend(ONE(out + 1), other, 17, WORLD, requests);
  MPI_Request_free(requests);
  MPI_Mprobe(other, 17, WORLD, &message, IGNORE);
  MPI_Mrecv(ONE(in), &message, IGNORE);

  MPI_Isend(ONE(out), other, 18, WORLD, requests);
  pause_a_little();
  MPI_Test(requests, &flag, IGNORE);
  MPI_Recv(ONE(in), other, 18, WORLD, IGNORE);
  MPI_Wait(requests, IGNORE);
}

/* Without buffering, rank 0 would serve rank 2 first. */
static void master_serves_whoever_comes(int uses_wildcard) {
  MPI_Status status;
  if (me == 0) {
    for (int i = 0; i < 2 && !uses_wildcard; i++)
      MPI_Irecv(ONE(in + i), i + 1, 19, WORLD, requests + i);
    for (int i = 0; i < 2; i++) {
      if (uses_wildcard) MPI_Recv(ONE(in), ANY, 19, WORLD, &status); /* remark: message-race */
      else MPI_Waitany(2, requests, &which, &status);
      MPI_Send(ONE(out), status.MPI_SOURCE, 20, WORLD);
    }
    return;
  }
  if (me == 1) MPI_Send(ONE(out), 2, 21, WORLD);
  if (me == 2) pause_a_little();
  MPI_Send(ONE(out), 0, 19, WORLD);
  MPI_Recv(ONE(in), 0, 20, WORLD, IGNORE);
  if (me == 2) MPI_Recv(ONE(in), 1, 21, WORLD, IGNORE);
}

static void with_waitany(void) { master_serves_whoever_comes(0); }
static void with_wildcard(void) { master_serves_whoever_comes(1); }

static void nonblocking_collective_spans_a_message(void) {
  if (me == 1) MPI_Recv(ONE(in), 0, 22, WORLD, IGNORE);
  MPI_Ibcast(ONE(in + 1), 0, WORLD, requests);
  if (me == 0) MPI_Send(ONE(out), 1, 22, WORLD);
  MPI_Wait(requests, IGNORE);
}

/* A wait for a request that is marked for cancellation is local. */
static void cancelled_requests(void) {
  MPI_Status status;
  if (me == 2) return;
  MPI_Irecv(ONE(in), other, 23, WORLD, requests);
  MPI_Cancel(requests);
  MPI_Wait(requests, IGNORE);
  MPI_Isend(ONE(out), other, 24, WORLD, requests);
  MPI_Cancel(requests);
  MPI_Wait(requests, &status);
  MPI_Test_cancelled(&status, &flag);
  MPI_Sendrecv(ONE(&flag), other, 25, ONE(&which), other, 25, WORLD, IGNORE);
  if (!which) MPI_Recv(ONE(in), other, 24, WORLD, IGNORE);
}

static void (*const scenes[])(void) = {
    ring,
    waits_before_receiving,
    persistent_and_waitany,
    tags_out_of_order,
    send_across_a_barrier,
    root_leaves_early,
    source_follows_from_the_status,
    source_follows_from_the_data,
    source_is_computed_from_the_data,
    callback_inside_finalize,
    probes_race,
    barrier_orders_the_wildcards,
    synchronous_send_orders_the_wildcards,
    safe_exchanges,
    with_waitany,
    with_wildcard,
    nonblocking_collective_spans_a_message,
    cancelled_requests,
    /* Last, since a later wildcard could take the message that is left over. */
    wildcard_takes_what_another_needs,
};

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &me);
  other = 1 - me;
  for (unsigned i = 0; i < sizeof scenes / sizeof *scenes; i++) {
    MPI_Barrier(WORLD);
    scenes[i]();
  }
  return MPI_Finalize();
}
