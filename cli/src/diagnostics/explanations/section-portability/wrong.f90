program wrong
  use mpi_f08
  implicit none
  real :: a(4, 4) = 1

  call MPI_Init()
  call MPI_Bcast(a(1, :), 16, MPI_BYTE, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
