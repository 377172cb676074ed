/* One-sided accesses that conflict, and accesses that only come close. Three ranks, of which 0 and 1
   access 2. A comment `always: NAME` marks each line that has a finding. */
#include <mpi.h>
#include <unistd.h>

enum { SIDE = 8, TARGET = 2 };
static int data[SIDE * SIDE], got[SIDE * SIDE], me, *cells;
static MPI_Win win;

#define PUT(at) MPI_Put(data, 1, MPI_INT, TARGET, at, 1, MPI_INT, win)
#define GET(at) MPI_Get(got, 1, MPI_INT, TARGET, at, 1, MPI_INT, win)
#define ADD(at, type, op) MPI_Accumulate(data, 1, type, TARGET, at, 1, type, op, win)
#define PUT_AS(at, type) MPI_Put(data, SIDE, MPI_INT, TARGET, at, 1, type, win)
#define FENCE MPI_Win_fence(0, win)
#define BARRIER MPI_Barrier(MPI_COMM_WORLD)
#define LOCKED(kind, call) MPI_Win_lock(kind, TARGET, 0, win), call, MPI_Win_unlock(TARGET, win)
#define SHARED(call) LOCKED(MPI_LOCK_SHARED, call)
#define TELL(to, tag) MPI_Send(0, 0, MPI_INT, to, tag, MPI_COMM_WORLD)
#define HEAR(from, tag) MPI_Recv(0, 0, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE)

static void fences(void) {
  FENCE;
  if (me == 0) PUT(0), GET(5), ADD(6, MPI_INT, MPI_SUM);
  if (me == 1) PUT(1), GET(5), ADD(6, MPI_INT, MPI_SUM);
  FENCE;
  if (me == 0) PUT(1); /* always: rma-conflict */
  if (me == 1) GET(1); /* the other end */
  FENCE;
  if (me == 0) PUT(2);
  if (me == 0) PUT(2); /* always: rma-conflict */
  FENCE;
  if (me == 0) ADD(0, MPI_INT, MPI_SUM), ADD(1, MPI_INT, MPI_SUM), ADD(1, MPI_INT, MPI_MAX);
  if (me == 1) ADD(0, MPI_INT, MPI_MIN); /* always: rma-conflict */
  FENCE;
  if (me == 0) ADD(0, MPI_INT, MPI_SUM);
  if (me == 1) ADD(0, MPI_SHORT, MPI_SUM); /* always: rma-conflict */
  FENCE;
}

static void gaps(void) {
  MPI_Datatype column, scattered;
  MPI_Type_vector(SIDE, 1, SIDE, MPI_INT, &column);
  MPI_Type_indexed(2, (int[]){4, 4}, (int[]){SIDE + 2, 2}, MPI_INT, &scattered);
  MPI_Type_commit(&column);
  MPI_Type_commit(&scattered);
  if (me < 2) PUT_AS(me, column);
  if (me == 0) PUT_AS(0, scattered), PUT(6);
  FENCE;
  if (me == 0) PUT_AS(5, column);
  if (me == 1) PUT_AS(SIDE, scattered); /* always: rma-conflict */
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  MPI_Type_free(&column);
  MPI_Type_free(&scattered);
}

static void locks(void) {
  if (me < 2) LOCKED(me ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, PUT(0));
  BARRIER;
  if (me == 0) SHARED((PUT(0), MPI_Win_flush(TARGET, win), GET(0))), TELL(TARGET, 0);
  if (me == TARGET) HEAR(0, 0), TELL(1, 0);
  if (me == 1) HEAR(TARGET, 0), SHARED(PUT(0));
  BARRIER;
  /* The first message comes too early, and the second is taken too late. */
  if (me == 0) SHARED((PUT(0), TELL(1, 0))), TELL(1, 0);
  if (me == 1) usleep(20000), HEAR(0, 0);
  if (me == 1) SHARED(PUT(0)), HEAR(0, 0); /* always: rma-conflict */
  BARRIER;
  if (me == 0) MPI_Win_lock_all(0, win), PUT(0), MPI_Win_flush_local(TARGET, win);
  if (me == 0) GET(0), MPI_Win_unlock_all(win); /* always: rma-conflict */
  BARRIER;
}

static void requests_and_flags(void) {
  MPI_Request request;
  int one = 1, flag = 0;
  MPI_Win_lock_all(0, win);
  if (me == 0) {
    MPI_Rget(got, 1, MPI_INT, TARGET, 0, 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    PUT(0);
    MPI_Win_flush(TARGET, win);
    MPI_Accumulate(&one, 1, MPI_INT, TARGET, SIDE * SIDE - 1, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_flush(TARGET, win);
  }
  while (me == 1 && !flag) {
    MPI_Fetch_and_op(0, &flag, MPI_INT, TARGET, SIDE * SIDE - 1, MPI_NO_OP, win);
    MPI_Win_flush(TARGET, win);
  }
  if (me == 1) PUT(0);
  MPI_Win_unlock_all(win);
  BARRIER;
}

static void exposures(void) {
  MPI_Group world, groups[4];
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  for (int rank = 0; rank < 3; rank++) MPI_Group_incl(world, 1, &rank, &groups[rank]);
  MPI_Group_incl(world, 2, (int[]){0, 1}, &groups[3]);
  for (int epoch = 0; epoch < 3 && me == TARGET; epoch++) {
    MPI_Win_post(groups[epoch < 2 ? epoch : 3], 0, win);
    MPI_Win_wait(win);
  }
  if (me == TARGET) return;
  MPI_Win_start(groups[TARGET], 0, win), PUT(0), MPI_Win_complete(win);
  MPI_Win_start(groups[TARGET], 0, win), PUT(1), MPI_Win_complete(win); /* always: rma-conflict */
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Aint bytes = me == TARGET ? sizeof data : 0;
  MPI_Win_allocate(bytes, me == TARGET ? sizeof(int) : 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
  for (int i = 0; i < SIDE * SIDE && me == TARGET; i++) cells[i] = 0;
  fences();
  gaps();
  locks();
  requests_and_flags();
  exposures();
  MPI_Win_free(&win);
  MPI_Finalize();
}
