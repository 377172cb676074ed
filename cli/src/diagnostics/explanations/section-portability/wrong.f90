program wrong
  use mpi_f08
  implicit none
  real :: a(4, 4) = 1, total(3)

  call MPI_Init()
  ! Open MPI 6 does not take this two-dimensional section for contiguous.
  call MPI_Allreduce(a(1:3, 2:2), total, 3, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
