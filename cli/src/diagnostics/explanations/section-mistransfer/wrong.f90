program wrong
  use mpi_f08
  implicit none
  real :: a(4, 4) = 1, total(4)

  call MPI_Init()
  call MPI_Allreduce(a(1, :), total, 4, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
