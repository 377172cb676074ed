// Datatypes that do not fit C++ members and containers, and names that hide each other. One rank.
#include <array>
#include <mpi.h>
#include <vector>

int *values = new int[4]();
namespace model { float *weights = new float[4](); }
int *weights = values;

struct Base {
    std::vector<double> values = std::vector<double>(4);
};

struct Field : Base {
    long cells = 0;
    void share(std::array<int, 4> &counts) {
        MPI_Bcast(values.data(), 4, MPI_DOUBLE, 0, MPI_COMM_SELF);
        MPI_Bcast(&values[0], 4, MPI_FLOAT, 0, MPI_COMM_SELF); /* always: type-mismatch */
        MPI_Bcast(&cells, 1, MPI_INT, 0, MPI_COMM_SELF); /* always: type-mismatch */
        MPI_Bcast(counts.data(), 4, MPI_INT, 0, MPI_COMM_SELF);
        MPI_Bcast(counts.data(), 5, MPI_INT, 0, MPI_COMM_SELF); /* always: count-exceeds-buffer */
        MPI_Bcast(reinterpret_cast<float *>(&cells), 2, MPI_FLOAT, 0, MPI_COMM_SELF);
    }
};

namespace model {
void share() {
    MPI_Bcast(weights, 4, MPI_FLOAT, 0, MPI_COMM_SELF);
    MPI_Barrier(MPI_COMM_SELF);
}
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    std::array<int, 4> counts{};
    Field().share(counts);
    model::share();
    return MPI_Finalize();
}
