program right
  use mpi_f08
  implicit none
  real :: a(4, 4) = 1, row(4)

  call MPI_Init()
  row = a(1, :)
  call MPI_Bcast(row, 16, MPI_BYTE, 0, MPI_COMM_WORLD)
  a(1, :) = row
  call MPI_Finalize()
end program
