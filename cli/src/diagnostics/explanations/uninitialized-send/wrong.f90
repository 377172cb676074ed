program wrong
  use mpi_f08
  implicit none
  double precision, allocatable :: a(:)

  call MPI_Init()
  allocate (a(1000))
  a(1:999) = 1
  call MPI_Bcast(a, 1000, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
