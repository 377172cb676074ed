/* Counts and datatypes that do not fit their variables, and legal calls that look alike. One rank.
   A comment with `always` marks each line that has a finding. */
#include <complex.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define SELF MPI_COMM_SELF
#define APART __attribute__((noinline))

typedef double real;
struct particle { int id; char kind; double x[3]; };
struct settings { int steps, every; double rate; };
union word { int bits; float value; };
enum colour { RED, GREEN };

static int table[10];
static double spare[100];
volatile int one = 1;

static MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second, int length, MPI_Aint offset) {
    MPI_Datatype made, types[] = {first, second};
    MPI_Type_create_struct(2, (int[]){1, length}, (MPI_Aint[]){0, offset}, types, &made);
    return committed(made);
}

APART static void share(int *numbers, int count) {
    MPI_Bcast(numbers, count, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    one = 1;
}

APART static void sizes(void) {
    int numbers[10] = {0}, single = 0, *pointer = numbers + 4;
    char letter = 'a';
    MPI_Datatype column;
    MPI_Request request;
    MPI_Type_vector(4, 1, 3, MPI_INT, &column);
    MPI_Type_commit(&column);

    MPI_Bcast(numbers, 11, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    MPI_Bcast(&single, 2, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    MPI_Bcast(&letter, 1, MPI_DOUBLE, 0, SELF); /* always: count-exceeds-buffer */
    MPI_Bcast(pointer, 7, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    MPI_Bcast((char *)table, 41, MPI_BYTE, 0, SELF); /* always: count-exceeds-buffer */
    MPI_Bcast(&numbers[1], 1, column, 0, SELF); /* always: count-exceeds-buffer */
    MPI_Recv_init(table, 12, MPI_INT, 0, 0, SELF, &request); /* always: count-exceeds-buffer */
    MPI_Request_free(&request);
    for (int count = 0; count < 10 + 3 * one; count++)
        MPI_Bcast(table, count, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    MPI_Gatherv(MPI_IN_PLACE, 0, MPI_INT, table, (int[]){5}, (int[]){5}, MPI_INT, 0, SELF);
    MPI_Scatterv(table, (int[]){5}, (int[]){6}, MPI_INT, numbers, 5, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    for (int start = 0; start < 5 + 2 * one; start++)
        MPI_Gatherv(numbers, 5, MPI_INT, table, (int[]){5}, &start, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    for (int start = 0; start < 5 + 2 * one; start++)
        MPI_Scatterv(table, (int[]){5}, &start, MPI_INT, numbers, 5, MPI_INT, 0, SELF); /* always: count-exceeds-buffer */
    share(numbers, 13);

    MPI_Bcast(numbers, 10, MPI_INT, 0, SELF);
    MPI_Bcast(pointer, 6, MPI_INT, 0, SELF);
    MPI_Bcast(numbers, 1, column, 0, SELF);
    MPI_Bcast(numbers + 10, 0, MPI_DOUBLE, 0, SELF);
    MPI_Send(&single, 100, MPI_DOUBLE, MPI_PROC_NULL, 0, SELF);
    MPI_Exscan(numbers, &letter, 10, MPI_INT, MPI_SUM, SELF);
    for (int start = 0; start < 9 + one; start++)
        MPI_Bcast(&table[9 - start], start + 1, MPI_INT, 0, SELF);
    MPI_Type_free(&column);
}

APART static void types(real *given, struct particle *particles) {
    int numbers[4][4] = {{0}};
    unsigned bits = 0;
    long *longs = calloc(4, sizeof *longs);
    MPI_Datatype two, each[] = {MPI_DOUBLE, MPI_DOUBLE, MPI_FLOAT};
    MPI_Datatype right = pair_of(MPI_INT, MPI_DOUBLE, 3, offsetof(struct particle, x));
    MPI_Datatype unpadded = pair_of(MPI_INT, MPI_DOUBLE, 3, sizeof(int) + 1);
    MPI_Type_contiguous(2, MPI_INT, &two);
    MPI_Type_commit(&two);

    MPI_Bcast(numbers[1], 4, MPI_FLOAT, 0, SELF); /* always: type-mismatch */
    MPI_Bcast(given + 1, 2, MPI_FLOAT, 0, SELF); /* always: type-mismatch */
    MPI_Bcast(&given, 1, MPI_DOUBLE, 0, SELF); /* always: type-mismatch */
    MPI_Bcast(&particles[1].x[0], 1, MPI_LONG, 0, SELF); /* always: type-mismatch */
    MPI_Allreduce(MPI_IN_PLACE, &bits, 1, MPI_INT, MPI_MAX, SELF); /* always: type-mismatch */
    MPI_Bcast((void *)longs, 1, two, 0, SELF); /* always: type-mismatch */
    MPI_Bcast(particles, 2, unpadded, 0, SELF); /* always: type-mismatch */
    for (int turn = 0; turn < 2 + one; turn++)
        MPI_Bcast(spare, 4, each[turn], 0, SELF); /* always: type-mismatch */

    MPI_Bcast(particles, 2, right, 0, SELF);
    MPI_Bcast(&particles->id, 2, right, 0, SELF);
    MPI_Bcast(particles, 16, MPI_INT, 0, SELF);
    MPI_Bcast(numbers, 2, two, 0, SELF);
    MPI_Bcast(numbers, 2, MPI_2INT, 0, SELF);
    MPI_Bcast(numbers, 2, right, 0, SELF);
    MPI_Bcast(longs, 4, MPI_INT64_T, 0, SELF);
    MPI_Bcast(&given, 1, MPI_AINT, 0, SELF);
    MPI_Type_free(&two), MPI_Type_free(&right), MPI_Type_free(&unpadded);
    free(longs);
}

APART static void one_sided(void) {
    int small[2] = {0};
    float value = 0;
    MPI_Win window;
    int *base;
    MPI_Win_allocate(400, 4, MPI_INFO_NULL, SELF, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(small, 3, MPI_INT, 0, 0, 3, MPI_INT, window); /* always: count-exceeds-buffer */
    MPI_Get(&value, 1, MPI_INT, 0, 8, 1, MPI_INT, window); /* always: type-mismatch */
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* Blocks that are empty reach nowhere, and blocks that are sent may share their items. */
APART static void blocks(void) {
    int sent[4] = {0}, received[8];
    MPI_Datatype sparse;
    MPI_Comm ring;
    MPI_Type_indexed(2, (int[]){4, 0}, (int[]){0, 100}, MPI_INT, &sparse);
    MPI_Type_commit(&sparse);
    MPI_Bcast(sent, 1, sparse, 0, SELF);
    MPI_Type_free(&sparse);
    MPI_Cart_create(SELF, 1, (int[]){1}, (int[]){1}, 0, &ring);
    MPI_Neighbor_alltoallv(sent, (int[]){4, 4}, (int[]){0, 0}, MPI_INT, received, (int[]){4, 4}, (int[]){0, 4}, MPI_INT, ring);
    MPI_Comm_free(&ring);
}

APART static void generic(double *data, int count, MPI_Datatype datatype) {
    MPI_Bcast(data, count, datatype, 0, SELF);
    one = 1;
}

/* An optimiser gives both branches one call instruction, and their arrays one address. */
APART static void branches(int is_small, int *numbers, double *reals) {
    if (is_small) {
        int few[10];
        MPI_Bcast(few, 10, MPI_INT, 0, SELF);
    } else {
        double many[50];
        MPI_Bcast(many, 50, MPI_DOUBLE, 0, SELF);
    }
    one = 1;
    if (is_small)
        MPI_Bcast(numbers, 10, MPI_INT, 0, SELF);
    else
        MPI_Bcast(reals, 50, MPI_DOUBLE, 0, SELF);
    one = 1;
}

APART static void habits(int *data) {
    char packed[64] = {0};
    void *anything = spare;
    double complex waves[4] = {0};
    struct settings settings = {0};
    union word word = {0};
    enum colour colour = RED;
    int first = 0, later[2];
    double second = 0;
    MPI_Aint from, to;

    MPI_Bcast(spare, 800, MPI_BYTE, 0, SELF);
    MPI_Bcast(spare, 800, MPI_PACKED, 0, SELF);
    MPI_Bcast(packed, 8, MPI_DOUBLE, 0, SELF);
    MPI_Bcast(anything, 8, MPI_INT, 0, SELF);
    MPI_Bcast((int *)spare, 200, MPI_INT, 0, SELF);
    MPI_Bcast(waves, 8, MPI_DOUBLE, 0, SELF);
    MPI_Bcast(spare, 4, MPI_C_DOUBLE_COMPLEX, 0, SELF);
    MPI_Bcast(&settings.steps, 2, MPI_INT, 0, SELF);
    MPI_Bcast(&settings.steps, 2, MPI_DOUBLE, 0, SELF);
    MPI_Bcast(&word.value, 1, MPI_INT, 0, SELF);
    MPI_Bcast(&colour, 1, MPI_INT, 0, SELF);
    { MPI_Bcast((int[64]){0}, 64, MPI_INT, 0, SELF); }
    MPI_Bcast(later, 2, MPI_INT, 0, SELF);
    generic(spare, 200, MPI_INT);
    branches(one, data, spare);
    branches(!one, data, spare);

    MPI_Get_address(&first, &from);
    MPI_Get_address(&second, &to);
    MPI_Datatype both = pair_of(MPI_INT, MPI_DOUBLE, 1, to - from);
    MPI_Bcast(&first, 1, both, 0, SELF);
    MPI_Type_free(&both);
    {
        double *data = spare;
        MPI_Bcast(data, 100, MPI_DOUBLE, 0, SELF);
    }
    {
        MPI_Bcast(data, 10, MPI_INT, 0, SELF);
        float *data = anything;
        MPI_Bcast(data, 10, MPI_FLOAT, 0, SELF);
    }
    int *renamed = data;
    MPI_Bcast(renamed, 10, MPI_INT, 0, SELF);
#define renamed spare
    MPI_Bcast(renamed, 100, MPI_DOUBLE, 0, SELF);
}

int main(int argc, char **argv) {
    struct particle particles[2] = {{0}};
    MPI_Init(&argc, &argv);
    sizes();
    types(spare, particles);
    one_sided();
    blocks();
    habits(table);
    return MPI_Finalize();
}
