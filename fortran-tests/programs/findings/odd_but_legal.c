/* Three ranks. Every call is legal, though many arguments are junk. */
#include <mpi.h>
#include <stddef.h>

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL
#define JUNK ((int *)8)

static int me, a[8], b[8];
static const int zeros[3], ones[3] = {1, 1, 1}, places[3] = {0, 1, 2};

static void in_place(void) {
    const MPI_Datatype types[3] = {MPI_INT, MPI_INT, MPI_INT};
    const int bytes[3] = {0, 4, 8};
    MPI_Allgather(MPI_IN_PLACE, -1, NO_TYPE, b, 1, MPI_INT, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, JUNK, JUNK, NO_TYPE, b, ones, places, MPI_INT, WORLD);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, b, ones, bytes, types, WORLD);
    MPI_Reduce(me == 1 ? MPI_IN_PLACE : a, me == 1 ? b : NULL, 1, MPI_INT, MPI_MAX, 1, WORLD);
    MPI_Reduce_scatter(MPI_IN_PLACE, b, ones, MPI_INT, MPI_SUM, WORLD);
    MPI_Scatterv(a, me ? JUNK : ones, me ? JUNK : places, me ? NO_TYPE : MPI_INT,
                 me ? b : MPI_IN_PLACE, me ? 1 : -1, me ? MPI_INT : NO_TYPE, 0, WORLD);
}

static void empty(void) {
    MPI_Alltoallv(NULL, zeros, zeros, MPI_INT, b, zeros, zeros, MPI_INT, WORLD);
    MPI_Allreduce(NULL, b, 0, MPI_INT, MPI_SUM, WORLD);
    MPI_Sendrecv(NULL, 0, MPI_INT, me, 0, NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
}

/* Rank 2 is alone in its group, and names ranks that only the other group has. */
static void between_groups(void) {
    MPI_Comm group, both;
    int root = me == 2 ? 1 : me == 1 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Comm_split(WORLD, me / 2, 0, &group);
    MPI_Intercomm_create(group, 0, me == 1 ? MPI_COMM_NULL : WORLD, me == 1 ? -7 : 2 - me, 5, &both);
    MPI_Bcast(me == 0 ? NULL : a, me != 0, MPI_INT, root, both);
    MPI_Gather(a, me == 2 ? 1 : -1, me == 2 ? MPI_INT : NO_TYPE, b, me == 1 ? 1 : -1,
               me == 1 ? MPI_INT : NO_TYPE, root, both);
    if (me == 2) MPI_Send(a, 1, MPI_INT, 1, 0, both);
    if (me == 1) MPI_Recv(a, 1, MPI_INT, 0, 0, both, MPI_STATUS_IGNORE);
    MPI_Comm_free(&both);
    MPI_Comm_free(&group);
}

/* The library gives out the values of freed handles again, here behind the checker's back. */
static void reused_handles(void) {
    MPI_Comm copy;
    MPI_Datatype pair, outer, member;
    MPI_Aint no_addresses[1];
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_free(&copy);
    PMPI_Comm_dup(WORLD, &copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);

    MPI_Type_contiguous(2, MPI_INT, &pair);
    PMPI_Type_commit(&pair);
    MPI_Bcast(a, 1, pair, 0, WORLD);
    MPI_Type_contiguous(2, pair, &outer);
    MPI_Type_free(&pair);
    MPI_Type_get_contents(outer, 1, 0, 1, b, no_addresses, &member);
    MPI_Type_size(member, b);
    MPI_Type_free(&member);
    MPI_Type_free(&outer);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &me);
    for (int pass = 0; pass < 2; pass++) {
        in_place();
        empty();
        between_groups();
        reused_handles();
    }
    MPI_Finalize();
    MPI_Finalized(a);
}
