program right
  use mpi_f08
  implicit none
  type(MPI_Comm) :: work
  integer :: step

  call MPI_Init()
  do step = 1, 100
    call MPI_Comm_dup(MPI_COMM_SELF, work)
    call MPI_Barrier(work)
    call MPI_Comm_free(work)
  end do
  call MPI_Finalize()
end program
