! Sends itself a section that MPICH gets wrong, and one that it gets right.
program tiled
  use mpi_f08
  implicit none
  real :: grid(8, 6), flat(24)
  grid = 1
  call MPI_Init()
  call MPI_Sendrecv(grid(1:8:2, :), 24, MPI_REAL, 0, 0, flat, 24, MPI_REAL, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  call MPI_Sendrecv(grid(1:3, 1:4), 12, MPI_REAL, 0, 0, flat, 12, MPI_REAL, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
