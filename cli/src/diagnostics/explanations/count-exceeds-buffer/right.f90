program right
  use mpi_f08
  implicit none
  real :: a(10) = 1

  call MPI_Init()
  call MPI_Bcast(a(1:5), size(a(1:5)), MPI_REAL, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
