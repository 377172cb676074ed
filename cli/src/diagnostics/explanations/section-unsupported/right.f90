program right
  use mpi_f08
  implicit none
  real :: a(4, 4), part(4) = 1, row(4)

  call MPI_Init()
  call MPI_Allreduce(part, row, 4, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
  a(1, :) = row
  call MPI_Finalize()
end program
