/* Legal calls that few programs make, on two ranks. */
#include <mpi.h>
#include <stddef.h>

int main(void) {
  int rank, values[16] = {0}, others[16], *base;
  struct { double value; int place; } pairs[3] = {{0}};
  MPI_Comm world = MPI_COMM_WORLD, reversed;
  MPI_Datatype empty, mixed, gapped;
  MPI_Request request;
  MPI_Message message;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(world, &rank);

  /* A predefined type with padding, one with no data, and one of two kinds. */
  MPI_Allreduce(MPI_IN_PLACE, pairs, 3, MPI_DOUBLE_INT, MPI_MAXLOC, world);
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  MPI_Sendrecv_replace(values, 5, empty, 1 - rank, 0, 1 - rank, 0, world, MPI_STATUS_IGNORE);
  MPI_Datatype kinds[] = {MPI_CHAR, MPI_DOUBLE};
  MPI_Type_create_struct(2, (int[]){3, 2}, (MPI_Aint[]){0, 8}, kinds, &mixed);
  MPI_Type_commit(&mixed);
  MPI_Bcast(values, 2, mixed, 0, world);

  /* The communicator and the type are freed before the message is, which fills half an item. */
  MPI_Comm_split(world, 0, -rank, &reversed);
  MPI_Irecv(others, 2, mixed, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, &request);
  MPI_Send(values, 3, MPI_CHAR, rank, 40 + rank, reversed);
  MPI_Type_free(&mixed);
  MPI_Comm_free(&reversed);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Mprobe(MPI_PROC_NULL, 0, world, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(values, 4, MPI_INT, &message, MPI_STATUS_IGNORE);

  /* The origin and the target of a put have different types. */
  MPI_Win window;
  MPI_Type_vector(3, 1, 2, MPI_INT, &gapped);
  MPI_Type_commit(&gapped);
  MPI_Win_allocate(64, 4, MPI_INFO_NULL, world, &base, &window);
  MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
  MPI_Put(values, 2, gapped, 1 - rank, 0, 6, MPI_INT, window);
  MPI_Win_unlock(1 - rank, window);
  MPI_Win_free(&window);

  /* A view whose unit is not a byte. */
  MPI_File file;
  MPI_File_open(world, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, 4 * rank, MPI_INT, gapped, "native", MPI_INFO_NULL);
  MPI_File_write_all(file, values, 3, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return MPI_Finalize();
}
