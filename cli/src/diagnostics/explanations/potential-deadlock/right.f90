program right
  use mpi_f08
  implicit none
  real :: mine(4) = 1, theirs(4)
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Sendrecv(mine, 4, MPI_REAL, 1 - me, 0, theirs, 4, MPI_REAL, 1 - me, 0, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
