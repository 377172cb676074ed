program wrong
  use mpi_f08
  implicit none
  real :: a(3, 1000) = 1

  call MPI_Init()
  call MPI_Bcast(a(1, :), 1000, MPI_REAL, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
