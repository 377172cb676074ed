program right
  use mpi_f08
  implicit none
  real :: a(4) = 1
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  if (me == 0) call MPI_Recv(a, 4, MPI_REAL, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  if (me == 1) call MPI_Send(a, 4, MPI_REAL, me - 1, 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
