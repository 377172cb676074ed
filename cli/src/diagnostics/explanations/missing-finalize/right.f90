program right
  use mpi_f08
  implicit none
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  if (me == 0) print *, 'done'
  call MPI_Finalize()
end program
