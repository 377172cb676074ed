/* Calls that break the rules for epochs, and calls that only come close. Two ranks.
   The argument picks a fault, since a library need not go on after one. */
#include <mpi.h>
#include <string.h>

static int cells[4], value, me, other;
static MPI_Win win;
static MPI_Group peer, self;
static const char *chosen;

#define PUT(target) MPI_Put(&value, 1, MPI_INT, target, me, 1, MPI_INT, win)
#define FAULT(name) if (!strcmp(chosen, name))

static void legal(void) {
  MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  PUT(other);
  MPI_Win_fence(0, win);
  MPI_Win_lock(MPI_LOCK_SHARED, other, 0, win);
  MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win);
  PUT(other);
  MPI_Win_flush(other, win);
  MPI_Win_unlock(other, win);
  PUT(me);
  MPI_Win_flush_local_all(win);
  MPI_Win_unlock(me, win);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_post(peer, 0, win);
  MPI_Win_start(peer, 0, win);
  PUT(other);
  PUT(MPI_PROC_NULL);
  MPI_Win_complete(win);
  for (int done = 0; !done;) MPI_Win_test(win, &done);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, win);
  PUT(other);
  MPI_Win_unlock_all(win);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  MPI_Group world;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  chosen = argv[1];
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  other = 1 - me;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &other, &peer);
  MPI_Group_incl(world, 1, &me, &self);
  MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &win);

  FAULT("no-epoch") PUT(other);
  legal();
  FAULT("last-fence") MPI_Win_fence(MPI_MODE_NOSUCCEED, win), PUT(other);
  FAULT("not-locked") MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win), PUT(other), MPI_Win_unlock(me, win);
  FAULT("not-in-group") MPI_Win_post(self, 0, win), MPI_Win_start(self, 0, win), PUT(other);
  FAULT("request") MPI_Win_fence(0, win), MPI_Rput(&value, 1, MPI_INT, other, 0, 1, MPI_INT, win, &request);
  FAULT("twice") MPI_Win_lock_all(0, win), MPI_Win_lock(MPI_LOCK_SHARED, other, 0, win);
  FAULT("unfenced") MPI_Win_fence(0, win), PUT(other), MPI_Win_lock_all(0, win);
  FAULT("unlock") MPI_Win_unlock(other, win);
  FAULT("flush") MPI_Win_flush_all(win);
  FAULT("wait") MPI_Win_wait(win);
  FAULT("assertion") MPI_Win_fence(0, win), PUT(other), MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  FAULT("free") MPI_Win_lock_all(0, win), MPI_Win_free(&win);
  FAULT("none") MPI_Win_free(&win);
  FAULT("finalize") MPI_Win_lock_all(0, win);
  else if (win != MPI_WIN_NULL) return 1;
  MPI_Finalize();
}
