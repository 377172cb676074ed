program right
  use mpi_f08
  implicit none
  real :: a(4, 4) = 1, row(4), total(4)

  call MPI_Init()
  row = a(1, :)
  call MPI_Allreduce(row, total, 4, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
