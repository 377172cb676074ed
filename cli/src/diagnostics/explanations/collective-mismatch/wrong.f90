program wrong
  use mpi_f08
  implicit none
  real :: grid(16) = 0
  integer :: n
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  n = merge(8, 16, me == 0)
  call MPI_Bcast(grid, n, MPI_REAL, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
