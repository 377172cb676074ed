/* Buffers that are used while an operation owns them, and legal uses that come close. One rank.
   A comment `always: NAME` marks each line that has a finding, and `thorough: NAME` each line that
   has one only with --check-buffers. */
#include <mpi.h>
#include <string.h>
#include <sys/mman.h>

#define SELF MPI_COMM_SELF
enum { SIDE = 8, MANY = 300, LONG = 1 << 20 };
static int a[SIDE], b[SIDE], grid[SIDE][SIDE], line[MANY], big[LONG], sink[LONG];
static MPI_Request requests[MANY], offers[SIDE];
static int offered;

static void drain(int messages) {
  while (messages--) MPI_Recv(sink, LONG, MPI_INT, 0, 0, SELF, MPI_STATUS_IGNORE);
}

/* MPICH aborts on a copy between overlapping bytes, so what arrives comes from elsewhere.
   It changes no data. */
static void offer(void) {
  static const int zero;
  MPI_Isend(&zero, 1, MPI_INT, 0, 1, SELF, offers + offered++);
}

static void finish(int count) { MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); }

static void two_operations(void) {
  MPI_Irecv(a, 4, MPI_INT, 0, 0, SELF, requests);
  MPI_Gatherv(b, 2, MPI_INT, a, (int[]){2}, (int[]){4}, MPI_INT, 0, SELF);
  MPI_Gatherv(b, 2, MPI_INT, a, (int[]){2}, (int[]){3}, MPI_INT, 0, SELF); /* always: buffer-in-use */
  MPI_Send(a + 3, 2, MPI_INT, 0, 0, SELF); /* always: buffer-in-use */
  MPI_Allreduce(b, a, 1, MPI_INT, MPI_SUM, SELF); /* always: buffer-in-use */
  MPI_Allreduce(b, a + 4, 4, MPI_INT, MPI_SUM, SELF);
  MPI_Send(a, 4, MPI_INT, MPI_PROC_NULL, 0, SELF);
  finish(1);

  offer();
  MPI_Isend(a, 4, MPI_INT, 0, 0, SELF, requests);
  MPI_Isend(a, 4, MPI_INT, 0, 0, SELF, requests + 1);
  MPI_Bcast(a, 4, MPI_INT, 0, SELF);
  MPI_Recv(a + 4, 4, MPI_INT, 0, 0, SELF, MPI_STATUS_IGNORE);
  MPI_Recv(a + 2, 4, MPI_INT, 0, 1, SELF, MPI_STATUS_IGNORE); /* always: buffer-in-use */
  drain(1);
  finish(2);

  MPI_Iallreduce(a, b, 4, MPI_INT, MPI_SUM, SELF, requests);
  MPI_Bcast(b, 1, MPI_INT, 0, SELF); /* always: buffer-in-use */
  finish(1);
  MPI_Bcast(b, 1, MPI_INT, 0, SELF);

  MPI_Recv_init(a, 4, MPI_INT, 0, 1, SELF, requests);
  MPI_Send_init(a, 4, MPI_INT, 0, 0, SELF, requests + 1); /* always: buffer-in-use */
  MPI_Bcast(a, 4, MPI_INT, 0, SELF);
  MPI_Startall(2, requests);
  offer();
  drain(1);
  finish(2);
  for (int i = 0; i < 2; i++) MPI_Request_free(requests + i);
}

static void one_call(MPI_Datatype column) {
  MPI_Status status;
  MPI_Sendrecv(a, 4, MPI_INT, 0, 0, a + 4, 4, MPI_INT, 0, 0, SELF, &status);
  MPI_Sendrecv(grid[0], 1, column, 0, 0, grid[0] + 1, 1, column, 0, 0, SELF, &status);
  MPI_Sendrecv_replace(a, 4, MPI_INT, 0, 0, 0, 0, SELF, &status);
  MPI_Allreduce(MPI_IN_PLACE, a, 4, MPI_INT, MPI_SUM, SELF);

  for (int i = 0; i < 2; i++) MPI_Irecv(sink + i * SIDE, SIDE, MPI_INT, 0, 0, SELF, requests + i);
  offer(), offer();
  MPI_Sendrecv(a, 4, MPI_INT, 0, 0, a + 3, 4, MPI_INT, 0, 1, SELF, &status); /* always: buffer-in-use */
  MPI_Sendrecv(grid[0], 1, column, 0, 0, grid[2], 1, MPI_INT, 0, 1, SELF, &status); /* always: buffer-in-use */
  finish(2);
}

static void changed_data(MPI_Datatype column) {
  MPI_Isend(a, 4, MPI_INT, 0, 0, SELF, requests); /* always: send-buffer-changed */
  MPI_Isend(b, 4, MPI_INT, 0, 0, SELF, requests + 1);
  MPI_Isend(grid[0], 1, column, 0, 0, SELF, requests + 2);
  MPI_Isend(grid[0] + 1, 1, column, 0, 0, SELF, requests + 3); /* always: send-buffer-changed */
  MPI_Isend(big, LONG, MPI_INT, 0, 0, SELF, requests + 4); /* always: send-buffer-changed */
  a[3]++, b[4]++, grid[SIDE - 1][1]++, big[LONG - 1]++;
  drain(5);
  finish(5);

  MPI_Isend(big, LONG, MPI_INT, 0, 0, SELF, requests); /* thorough: send-buffer-changed */
  big[LONG / 2]++;
  drain(1);
  finish(1);
  for (int step = 0; step < 20; step++) {
    MPI_Isend(a, 4, MPI_INT, 0, 0, SELF, requests); /* thorough: send-buffer-changed */
    a[0] += step == 19;
    drain(1);
    finish(1);
  }

  MPI_Send_init(a, 4, MPI_INT, 0, 0, SELF, requests); /* always: send-buffer-changed */
  MPI_Send_init(b, 4, MPI_INT, 0, 0, SELF, requests + 1);
  b[0]++;
  MPI_Startall(2, requests);
  a[0]++;
  drain(2);
  finish(2);
  for (int i = 0; i < 2; i++) MPI_Request_free(requests + i);
}

/* Sends that finish at once share a handle, and here a variable too. */
static void reuse_after_each_wait(void) {
  MPI_Request made, receives[MANY];
  for (int i = 0; i < MANY; i++) MPI_Irecv(sink + i, 1, MPI_INT, 0, 0, SELF, receives + i);
  for (int i = 0; i < MANY; i++) {
    MPI_Isend(line + i, 1, MPI_INT, 0, 0, SELF, &made);
    requests[i] = made;
  }
  for (int i = 0; i < MANY; i++) {
    int at = (i * 7 + 3) % MANY, one = 1;
    MPI_Wait(requests + at, MPI_STATUS_IGNORE);
    MPI_Allreduce(&one, line + at, 1, MPI_INT, MPI_SUM, SELF);
  }
  MPI_Waitall(MANY, receives, MPI_STATUSES_IGNORE);

  MPI_Irecv(sink, 4, MPI_INT, 0, 0, SELF, requests);
  MPI_Isend(a, 4, MPI_INT, 0, 0, SELF, &made);
  MPI_Request_free(&made);
  finish(1);
  MPI_Allreduce(b, a, 4, MPI_INT, MPI_SUM, SELF);
}

/* Like a GPU's memory, this cannot be read while the send is completed. */
static void unreadable_memory(void) {
  int *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(page, 1, 4096);
  MPI_Isend(page, 4, MPI_INT, 0, 0, SELF, requests);
  drain(1);
  mprotect(page, 4096, PROT_NONE);
  finish(1);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Datatype column;
  MPI_Type_vector(SIDE, 1, SIDE, MPI_INT, &column);
  MPI_Type_commit(&column);
  two_operations();
  one_call(column);
  MPI_Waitall(offered, offers, MPI_STATUSES_IGNORE);
  changed_data(column);
  reuse_after_each_wait();
  unreadable_memory();
  MPI_Type_free(&column);
  MPI_Finalize();
}
