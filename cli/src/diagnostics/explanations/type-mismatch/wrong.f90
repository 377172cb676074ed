program wrong
  use mpi_f08
  implicit none
  double precision :: a(4) = 1

  call MPI_Init()
  call MPI_Bcast(a, 4, MPI_REAL, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
