/* Legal handles and states about which mpilens asks the library. Errors are fatal. Two ranks. */
#include "scenarios.h"

/* An open receive makes mpilens take its datatype apart. It moves 16 bytes. */
static void receive_rows_of(MPI_Datatype element) {
  static _Alignas(double) char grid[128], sent[16];
  MPI_Datatype row, copy;
  MPI_Request request;
  int bytes;
  MPI_Type_size(element, &bytes);
  MPI_Type_vector(16 / bytes, 1, 2, element, &row);
  MPI_Type_dup(row, &copy);
  MPI_Type_free(&row);
  MPI_Type_commit(&copy);
  for (int again = 0; again < 2; again++) {
    MPI_Irecv(grid, 1, copy, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(sent, 16 / bytes, element, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Type_free(&copy);
}

static void unnamed_datatypes(void) {
  MPI_Datatype element;
  start(MPI_THREAD_SINGLE);
  MPI_Type_create_f90_real(15, 307, &element), receive_rows_of(element);
  MPI_Type_create_f90_integer(9, &element), receive_rows_of(element);
  MPI_Type_create_f90_complex(6, 37, &element), receive_rows_of(element);
  MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &element), receive_rows_of(element);
#if MPI_VERSION >= 4
  MPI_Type_contiguous_c(2, MPI_INT, &element);
#else
  MPI_Type_contiguous(2, MPI_INT, &element);
#endif
  MPI_Type_commit(&element), receive_rows_of(element);
  MPI_Type_free(&element);
  MPI_Finalize();
}

static int refuse(MPI_Comm comm, int key, void *code, void *in, void *out, int *flag) {
  return *(int *)code;
}

static void odd_communicators_and_codes(void) {
  int rank = start(MPI_THREAD_SINGLE), class, code, key, sum;
  MPI_Comm none, inter, merged, failing;
  MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_EMPTY, &none);
  MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, &none);
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &inter);
  MPI_Comm_split(inter, rank ? MPI_UNDEFINED : 0, 0, &none);
  MPI_Intercomm_merge(inter, rank, &merged);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, inter);
  MPI_Comm_free(&merged), MPI_Comm_free(&inter);

  MPI_Add_error_class(&class), MPI_Add_error_code(class, &code);
  MPI_Comm_dup(MPI_COMM_SELF, &failing);
  MPI_Comm_set_errhandler(failing, MPI_ERRORS_RETURN);
  MPI_Comm_create_keyval(refuse, MPI_COMM_NULL_DELETE_FN, &key, &code);
  MPI_Comm_set_attr(failing, key, NULL);
  printf("sum %d, refused %d\n", sum, MPI_Comm_dup(failing, &none) != MPI_SUCCESS);
  MPI_Finalize();
}

/* Each rank has the other and MPI_PROC_NULL as neighbours. */
static void null_neighbours(void) {
  int neighbours[2] = {MPI_PROC_NULL, 1 - start(MPI_THREAD_SINGLE)}, sent[6] = {0}, received[6];
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, neighbours, (int[]){1, 1}, 2, neighbours,
                                 (int[]){1, 1}, MPI_INFO_NULL, 0, &graph);
  MPI_Neighbor_alltoall(sent, 3, MPI_INT, received, 3, MPI_INT, graph);
  MPI_Comm_free(&graph);
  MPI_Finalize();
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void sum_within(MPI_Session session) {
  MPI_Group group;
  MPI_Comm comm;
  int one = 1, sum;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "sum", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
  REQUIRE(sum == 2);
  MPI_Group_free(&group), MPI_Comm_free(&comm);
}

/* Uses a session beside another, beside the world, after the world, and alone. */
static void sessions(void) {
  MPI_Session first, second;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
  sum_within(second);
  MPI_Init(NULL, NULL);
  sum_within(second);
  MPI_Finalize();
  sum_within(second);
  MPI_Session_finalize(&first);
  sum_within(second);
  MPI_Session_finalize(&second);
}
#else
static void sessions(void) { REQUIRE(!"this library has sessions"); }
#endif

MAIN(SCENARIO(sessions), SCENARIO(null_neighbours), SCENARIO(unnamed_datatypes),
     SCENARIO(odd_communicators_and_codes))
