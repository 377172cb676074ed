/* The buffers and datatypes of one-sided calls at their origin. One rank, which is its own target.
   A comment `always: NAME` marks each line that has a finding. */
#include <mpi.h>

static int data[4], got[4], *cells;
static float real;
static MPI_Win win;

#define PUT(buffer, at) MPI_Put(buffer, 1, MPI_INT, 0, at, 1, MPI_INT, win)
#define GET(buffer, at) MPI_Get(buffer, 1, MPI_INT, 0, at, 1, MPI_INT, win)
#define FLUSH MPI_Win_flush(0, win)

int main(int argc, char **argv) {
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
  for (int i = 0; i < 16; i++) cells[i] = 100 + i;
  MPI_Win_lock_all(0, win);

  PUT(data, 0), PUT(data, 1), GET(got, 2), GET(got + 1, 3);
  MPI_Win_flush_local(0, win);
  data[0]++, PUT(got, 4), FLUSH;
  MPI_Rput(data, 1, MPI_INT, 0, 0, 1, MPI_INT, win, &request), FLUSH;
  data[0]++, GET(data, 0), FLUSH, MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Rget(got, 1, MPI_INT, 0, 0, 1, MPI_INT, win, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  got[0]++, PUT(got, 1), FLUSH;

  GET(got, 8);
  PUT(got, 1), FLUSH; /* always: buffer-in-use */
  MPI_Rget(got, 1, MPI_INT, 0, 0, 1, MPI_INT, win, &request);
  GET(got, 1), MPI_Wait(&request, MPI_STATUS_IGNORE), FLUSH; /* always: buffer-in-use */
  GET(got, 9);
  MPI_Send(got, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Allreduce(got, data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD), FLUSH; /* always: buffer-in-use */
  PUT(data, 0), data[0]++, FLUSH; /* always: send-buffer-changed */
  GET(got, 10), got[0] = 7, FLUSH; /* always: buffer-in-use */

  MPI_Put(data, 4, MPI_BYTE, 0, 0, 1, MPI_INT, win), FLUSH;
  MPI_Put(&real, 1, MPI_FLOAT, 0, 0, 1, MPI_INT, win), FLUSH; /* always: signature-mismatch */
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  MPI_Finalize();
}
