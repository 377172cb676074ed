/* Every routine that has specialised code, with arguments that change from step to step. Two ranks
 * make the same calls with the same results in every run. */
#include <mpi.h>

#define IGNORED(step, status) ((step) % 2 ? MPI_STATUS_IGNORE : (status))

static double sent[256], received[256], spare[256];
static int rank, flag, index_;
static MPI_Request requests[4];
static MPI_Status statuses[4];

static void exchange(int step, int count, MPI_Datatype type, int peer, MPI_Comm comm) {
  int tag = step % 7, wanted = step % 3 ? tag : MPI_ANY_TAG;
  int source = step % 4 == 1 && peer != MPI_PROC_NULL ? MPI_ANY_SOURCE : peer;
  for (int turn = 0; turn < 2; turn++) {
    if (turn != rank) MPI_Recv(received, count + 2, type, source, wanted, comm, IGNORED(step, statuses));
    else if (step % 2) MPI_Send(sent, count, type, peer, tag, comm);
    else MPI_Ssend(sent, count, type, peer, tag, comm);
  }
  MPI_Sendrecv(sent, count, type, peer, tag, received, count + 1, type, source, wanted, comm,
               IGNORED(step / 2, statuses));

  MPI_Irecv(received, count + step % 2, type, source, wanted, comm, &requests[0]);
  MPI_Test(&requests[0], &flag, IGNORED(step, statuses));
  MPI_Testany(1, requests, &index_, &flag, IGNORED(step, statuses));
  MPI_Barrier(comm);
  MPI_Issend(sent, count, type, peer, tag, comm, &requests[1]);
  requests[2] = MPI_REQUEST_NULL;
  if (step % 3) MPI_Waitall(3, requests, step % 2 ? MPI_STATUSES_IGNORE : statuses);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  MPI_Wait(&requests[0], IGNORED(step, statuses));

  MPI_Isend(sent, count, type, peer, tag, comm, &requests[1]);
  MPI_Probe(source, wanted, comm, IGNORED(step, statuses));
  MPI_Iprobe(source, 99, comm, &flag, statuses);
  MPI_Irecv(received, count, type, source, wanted, comm, &requests[0]);
  MPI_Waitany(1, requests, &index_, IGNORED(step, statuses));
  MPI_Waitsome(2, requests, &flag, &index_, MPI_STATUSES_IGNORE);
  MPI_Barrier(comm);

  /* Polls that find something at once. */
  MPI_Isend(sent, count, type, peer, tag, comm, &requests[1]);
  MPI_Probe(source, wanted, comm, MPI_STATUS_IGNORE);
  MPI_Iprobe(source, wanted, comm, &flag, IGNORED(step, statuses));
  MPI_Recv(received, count, type, source, wanted, comm, MPI_STATUS_IGNORE);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  MPI_Irecv(received, count, type, MPI_PROC_NULL, wanted, comm, &requests[step % 3]);
  if (step % 4) MPI_Testany(3, requests, &index_, &flag, IGNORED(step, statuses));
  MPI_Testall(3, requests, &flag, step % 8 ? MPI_STATUSES_IGNORE : statuses);
  MPI_Barrier(comm);
}

static void collectives(int step, int count, MPI_Datatype type, MPI_Comm comm) {
  MPI_Op operators[] = {MPI_SUM, MPI_MAX, MPI_PROD};
  MPI_Bcast(received, count, type, step / 3 % 2, comm);
  MPI_Allreduce(step % 4 ? sent : MPI_IN_PLACE, received, count, step % 2 ? MPI_INT : MPI_DOUBLE,
                operators[step % 3], comm);
  MPI_Reduce(step % 4 || rank != step % 2 ? sent : MPI_IN_PLACE, received, count, MPI_DOUBLE,
             operators[step % 3], step % 2, MPI_COMM_WORLD);
  MPI_Alltoall(step % 4 ? sent : MPI_IN_PLACE, count, type, received, count, type, comm);

  int counts[] = {count, step % 3}, places[] = {0, count + step / 2 % 2};
  MPI_Type_match_size(MPI_TYPECLASS_REAL, 4 << step / 3 % 2, &type);
  MPI_Gatherv(step % 5 || rank != step % 2 ? sent : MPI_IN_PLACE, counts[rank], type, received, counts, places,
              type, step % 2, MPI_COMM_WORLD);
}

/* Calls that fail now and then, a receive that is cancelled, and two that overlap. */
static void mishaps(int step, MPI_Comm comm) {
  int nobody = step % 3 ? MPI_PROC_NULL : 99, count = step % 5 ? 1 : -1;
  MPI_Send(sent, count, MPI_INT, nobody, 0, comm);
  MPI_Recv(received, count, MPI_INT, nobody, 0, comm, MPI_STATUS_IGNORE);
  if (!MPI_Isend(sent, count, MPI_INT, nobody, 0, comm, requests)) MPI_Wait(requests, statuses);
  if (!MPI_Irecv(spare, count, MPI_INT, nobody, 0, comm, requests)) MPI_Wait(requests, statuses);
  MPI_Bcast(received, 1, MPI_INT, step % 3 ? 0 : 99, comm);
  MPI_Alltoall(sent, count, MPI_INT, received, count, MPI_INT, comm);
  MPI_Sendrecv(sent, 2, MPI_INT, 1 - rank, 0, received, 1 + step % 2, MPI_INT, 1 - rank, 0, comm, statuses);
  for (int i = 0; i < 2; i++) MPI_Irecv(spare + i * (step % 4), 2, MPI_DOUBLE, 1 - rank, 98, comm, requests + i);
  /* Only a part of this buffer moves. Now and then it overlaps those receives. */
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, spare + 1 + step % 5, 1, MPI_DOUBLE, comm);
  for (int i = 0; i < 2; i++) MPI_Cancel(requests + i);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(void) {
  MPI_Comm reversed;
  MPI_Init(0, 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  for (int step = 0; step < 120; step++) {
    MPI_Comm comm = step / 5 % 2 ? reversed : MPI_COMM_WORLD;
    MPI_Datatype types[3] = {MPI_INT, MPI_DOUBLE};
    int own, count = step * 5 % 11;
    /* The library gives the freed handle out again, for another datatype. */
    MPI_Type_vector(1 + step % 4, 1, 2, types[step / 2 % 2], &types[2]);
    MPI_Type_commit(&types[2]);
    MPI_Comm_rank(comm, &own);
    MPI_Comm_compare(comm, reversed, &flag);
    if (MPI_Wtime() > MPI_Wtime() || MPI_Wtick() > 0.1) MPI_Abort(comm, 1);
    exchange(step, count, types[step / 4 % 3], step % 9 == 8 ? MPI_PROC_NULL : 1 - own, comm);
    collectives(step, count, types[step % 3], comm);
    MPI_Type_free(&types[2]);
    mishaps(step, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
