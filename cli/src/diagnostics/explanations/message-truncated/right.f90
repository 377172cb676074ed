program right
  use mpi_f08
  implicit none
  real :: a(8) = 1
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  if (me == 0) call MPI_Send(a, 8, MPI_REAL, 1, 0, MPI_COMM_WORLD)
  if (me == 1) call MPI_Recv(a, 8, MPI_REAL, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
