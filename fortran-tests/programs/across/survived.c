/* Three ranks disagree in ways that libraries survive. A comment names each call that has a finding. */
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank;
static double out[64], in[64];

static MPI_Datatype pair(MPI_Datatype first, MPI_Datatype second) {
  MPI_Datatype made, members[] = {first, second};
  MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 16}, members, &made);
  MPI_Type_commit(&made);
  return made;
}

static void legal_messages(MPI_Datatype mixed) {
  if (rank == 0) {
    MPI_Send(out, 2, MPI_INT, 1, 0, WORLD);
    MPI_Send(out, 3, MPI_DOUBLE, 1, 0, WORLD);
    MPI_Send(out, 2, MPI_INT32_T, 1, 0, WORLD);
    MPI_Send(out, 0, MPI_FLOAT, 1, 0, WORLD);
  } else if (rank == 1) {
    MPI_Recv(in, 1, mixed, 0, 0, WORLD, IGNORE);
    MPI_Recv(in, 24, MPI_BYTE, 0, 0, WORLD, IGNORE);
    MPI_Recv(in, 9, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  }
}

static void wrong_messages(MPI_Datatype mixed, MPI_Datatype other) {
  MPI_Request request;
  MPI_Message message;
  if (rank == 0) {
    for (int i = 0; i < 3; i++) MPI_Send(out, 4, MPI_INT, 2, 1, WORLD); /* the integers */
    MPI_Send(out, 2, mixed, 2, 2, WORLD);
    MPI_Send(out, 1, MPI_DOUBLE, 2, 3, WORLD);
    MPI_Send(out, 1, MPI_DOUBLE, 2, 4, WORLD);
    MPI_Send(out, 5, MPI_INT, 1, 9, WORLD); /* unreceived-message: 1 message was never received */
  } else if (rank == 2) {
    for (int i = 0; i < 3; i++)
      MPI_Recv(in, 4, MPI_FLOAT, MPI_ANY_SOURCE, 1, WORLD, IGNORE); /* signature-mismatch: rank 2 receives as MPI_FLOAT what rank 0 sends as MPI_INT */
    MPI_Irecv(in, 2, other, 0, 2, WORLD, &request); /* signature-mismatch: rank 2 receives as MPI_INT64_T what rank 0 sends as MPI_DOUBLE */
    MPI_Wait(&request, IGNORE);
    MPI_Recv_init(in, 2, MPI_FLOAT, 0, 3, WORLD, &request); /* signature-mismatch: rank 2 receives as MPI_FLOAT what rank 0 sends as MPI_DOUBLE */
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
    MPI_Mprobe(0, 4, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 2, MPI_INT, &message, IGNORE); /* signature-mismatch: rank 2 receives as MPI_INT what rank 0 sends as MPI_DOUBLE */
  }
}

static void collectives(void) {
  int ones[] = {1, 1, 1}, places[] = {0, 8, 16}, more[] = {1, 1, 2};
  MPI_Datatype odd = rank == 2 ? MPI_FLOAT : MPI_INT, odds[] = {odd, odd, odd};
  MPI_Bcast(in, rank ? 8 : 1, rank ? MPI_BYTE : MPI_DOUBLE, 0, WORLD);
  MPI_Gather(rank ? out : MPI_IN_PLACE, rank ? 2 : 0, MPI_INT, in, rank ? 7 : 2, MPI_INT, 0, WORLD);
  MPI_Allreduce(out, in, 1, MPI_INT, rank == 2 ? MPI_MAX : MPI_SUM, WORLD); /* collective-mismatch: MPI_Allreduce has MPI_MAX on rank 2, but MPI_SUM on rank 0 */
  MPI_Bcast(in, 2, odd, 0, WORLD); /* collective-mismatch: in MPI_Bcast, rank 2 expects 2 MPI_FLOAT, but rank 0 sends 2 MPI_INT */
  MPI_Gatherv(out, 1, MPI_INT, in, more, places, MPI_INT, 0, WORLD); /* collective-mismatch: in MPI_Gatherv, rank 2 sends 1 MPI_INT to rank 0, which expects 2 MPI_INT */
  MPI_Alltoallv(out, ones, places, MPI_INT, in, rank == 1 ? more : ones, places, MPI_INT, WORLD); /* collective-mismatch: in MPI_Alltoallv, rank 2 sends 4 bytes less than rank 1 expects */
  MPI_Alltoallw(out, ones, places, odds, in, ones, places, odds, WORLD); /* collective-mismatch: in MPI_Alltoallw, rank 2 expects 3 MPI_FLOAT in all, but rank 0 sends 3 MPI_INT in all */
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Datatype mixed = pair(MPI_INT, MPI_DOUBLE), other = pair(MPI_INT, MPI_INT64_T);
  legal_messages(mixed);
  wrong_messages(mixed, other);
  collectives();
  MPI_Type_free(&mixed);
  MPI_Type_free(&other);
  return MPI_Finalize();
}
