program wrong
  use mpi_f08
  implicit none
  real :: a(4, 4), part(4) = 1

  call MPI_Init()
  call MPI_Allreduce(part, a(1, :), 4, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
