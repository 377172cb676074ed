/* Two ranks. Each marked call has an invalid argument, which is named with the message's value.
   The other calls are legal, however they look. */
#include <mpi.h>
#include <stddef.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int me, a[8], b[8];
static const int ones[2] = {1, 1}, places[2] = {0, 1};

/* The fault comes on the third pass, when the site is on the fast path. */
static void late(int is_bad) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    int flag, nobody = MPI_PROC_NULL;
    MPI_Send(a, is_bad ? -5 : 1, MPI_INT, nobody, 0, WORLD); /* invalid: count -5 */
    MPI_Send(a, 1, MPI_INT, is_bad ? 2 : nobody, 0, WORLD); /* invalid: dest 2 */
    MPI_Send(a, 1, MPI_INT, is_bad ? MPI_ANY_SOURCE : nobody, 0, WORLD); /* invalid: dest - */
    MPI_Send(a, 1, MPI_INT, is_bad ? MPI_ROOT : nobody, 0, WORLD); /* invalid: dest - */
    MPI_Isend(a, 1, MPI_INT, is_bad ? 0 : nobody, is_bad ? MPI_ANY_TAG : 0, WORLD, &request); /* invalid: tag - */
    if (!is_bad) MPI_Wait(&request, IGNORE);
    MPI_Recv(a, 1, MPI_INT, is_bad ? 0 : nobody, is_bad ? -9 : MPI_ANY_TAG, WORLD, IGNORE); /* invalid: tag -9 */
    MPI_Recv(is_bad ? NULL : a, 1, MPI_INT, is_bad ? 0 : nobody, 0, WORLD, IGNORE); /* invalid: buf null */
    MPI_Sendrecv(a, 1, MPI_INT, is_bad ? 7 : me, 0, b, 1, MPI_INT, me, 0, WORLD, IGNORE); /* invalid: dest 7 */
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, IGNORE);
    MPI_Probe(is_bad ? 3 : nobody, 0, WORLD, IGNORE); /* invalid: source 3 */
    MPI_Bcast(a, 1, MPI_INT, is_bad ? nobody : 0, WORLD); /* invalid: root - */
    MPI_Gather(a, 1, MPI_INT, b, 1, MPI_INT, is_bad ? 2 : 0, WORLD); /* invalid: root 2 */
    MPI_Allreduce(a, b, 1, MPI_DOUBLE, is_bad ? MPI_BAND : MPI_SUM, WORLD); /* invalid: op MPI_DOUBLE */
    MPI_Comm_size(is_bad ? MPI_COMM_NULL : WORLD, &flag); /* invalid: comm MPI_COMM_NULL */
    MPI_Waitall(is_bad ? -1 : 0, &request, MPI_STATUSES_IGNORE); /* invalid: count -1 */
    MPI_Type_vector(2, is_bad ? -3 : 1, 2, MPI_INT, &type); /* invalid: blocklength -3 */
    MPI_Type_free(&type); /* invalid: datatype MPI_DATATYPE_NULL */
}

static void collectives(void) {
    const int counts[2] = {1, -4};
    MPI_Allgatherv(a, 1, MPI_INT, b, NULL, places, MPI_DATATYPE_NULL, WORLD); /* invalid: recvtype MPI_DATATYPE_NULL */
    MPI_Alltoallv(a, counts, places, MPI_INT, b, counts, places, MPI_INT, WORLD); /* invalid: sendcounts element 1 */
    MPI_Allreduce(a, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD); /* invalid: recvbuf MPI_IN_PLACE */
    MPI_Allreduce(a, b, 1, MPI_INT, MPI_MAXLOC, WORLD); /* invalid: op MPI_INT */
    MPI_Allreduce(a, b, 1, MPI_DOUBLE_INT, MPI_SUM, WORLD); /* invalid: op MPI_DOUBLE_INT */
    MPI_Allreduce(a, b, 1, MPI_INT, MPI_OP_NULL, WORLD); /* invalid: op MPI_OP_NULL */
    MPI_Allreduce(a, b, 1, MPI_CHAR, MPI_SUM, WORLD);

    if (me == 0) {
        MPI_Gatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, b, ones, places, MPI_INT, 0, WORLD);
        MPI_Scatter(a, 1, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, 0, WORLD);
    } else {
        MPI_Gatherv(a, 1, MPI_INT, NULL, (int *)8, NULL, MPI_DATATYPE_NULL, 0, WORLD);
        MPI_Scatter(NULL, -1, MPI_DATATYPE_NULL, b, 1, MPI_INT, 0, WORLD);
    }
    MPI_Reduce(a, me == 0 ? b : NULL, 1, MPI_INT, MPI_SUM, 0, WORLD);
    MPI_Exscan(a, b, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Bcast(NULL, 0, MPI_INT, 0, WORLD);
}

static void datatypes(void) {
    const int lengths[2] = {1, -2}, size = 4, part = 3, start = 2;
    MPI_Datatype type, predefined = MPI_INT;
    MPI_Aint address;
    MPI_Type_contiguous(2, MPI_INT, NULL); /* invalid: newtype null */
    MPI_Type_indexed(2, lengths, places, MPI_INT, &type); /* invalid: array_of_blocklengths -2 */
    MPI_Type_create_subarray(1, &size, &part, &start, MPI_ORDER_C, MPI_INT, &type); /* invalid: array_of_starts 2 */
    MPI_Type_free(&predefined); /* invalid: datatype predefined */

    MPI_Get_address(a, &address);
    MPI_Type_create_hindexed(1, ones, &address, MPI_INT, &type); /* the origin */
    MPI_Send(MPI_BOTTOM, 1, type, me, 0, WORLD); /* invalid: datatype uncommitted */
    MPI_Type_commit(&type);
    MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
    MPI_Type_free(&type);

    /* It probably gets the handle that was just freed. */
    PMPI_Type_contiguous(2, MPI_INT, &type);
    PMPI_Type_commit(&type);
    MPI_Bcast(a, 1, type, 0, WORLD);
    MPI_Type_free(&type);
}

static void topologies(void) {
    int dims[2] = {2, 2}, periods[2] = {0, 1}, outside[2] = {2, 0}, around[2] = {1, 5}, rank;
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 2, dims, periods, 0, &grid); /* invalid: dims 4 */
    MPI_Dims_create(6, 2, dims); /* invalid: dims 6 */
    MPI_Cart_shift(WORLD, 0, 1, &rank, &rank); /* invalid: comm topology */
    dims[1] = 1;
    MPI_Cart_create(WORLD, 2, dims, periods, 0, &grid);
    MPI_Cart_rank(grid, around, &rank);
    MPI_Cart_rank(grid, outside, &rank); /* invalid: coords 2 */
    MPI_Cart_coords(grid, 2, 2, dims); /* invalid: rank 2 */
    MPI_Comm_free(&grid);
    MPI_Comm_split(WORLD, MPI_UNDEFINED, 0, &grid);
    MPI_Barrier(grid); /* invalid: comm MPI_COMM_NULL */
}

static void windows(void) {
    MPI_Win window;
    MPI_Win_create(a, -8, 1, MPI_INFO_NULL, WORLD, &window); /* invalid: size -8 */
    MPI_Win_create(a, 8, 0, MPI_INFO_NULL, WORLD, &window); /* invalid: disp_unit 0 */
    MPI_Win_create(a, sizeof a, sizeof *a, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, window);
    MPI_Put(b, 1, MPI_INT, 2, 0, 1, MPI_INT, window); /* invalid: target_rank 2 */
    MPI_Put(b, 1, MPI_INT, me, 0, -1, MPI_INT, window); /* invalid: target_count -1 */
    MPI_Put(NULL, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    MPI_Accumulate(b, 1, MPI_INT, me, 0, 1, MPI_INT, MPI_NO_OP, window); /* invalid: op MPI_NO_OP */
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, b, 1, MPI_INT, me, 4, 1, MPI_INT, MPI_NO_OP, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &me);
    for (int pass = 0; pass < 3; pass++) late(pass == 2);
    collectives();
    datatypes();
    topologies();
    windows();
    MPI_Finalize();
}
