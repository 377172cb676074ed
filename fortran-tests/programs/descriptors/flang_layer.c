/* The C half of flang_layer.f90. It shares MPICH's fault: the input's strides are ignored. */
#include <flang/ISO_Fortran_binding.h>
#include <mpi.h>

int reduce(CFI_cdesc_t *from, CFI_cdesc_t *into, int count, int datatype, int op, int comm) {
  if (from->version != CFI_VERSION || from->type != CFI_type_double) return MPI_ERR_BUFFER;
  return PMPI_Allreduce(from->base_addr, into->base_addr, count, datatype, op, comm);
}

void start(int constants[3]) {
  MPI_Init(NULL, NULL);
  constants[0] = MPI_DOUBLE_PRECISION;
  constants[1] = MPI_SUM;
  constants[2] = MPI_COMM_WORLD;
}

void finish(void) { MPI_Finalize(); }
