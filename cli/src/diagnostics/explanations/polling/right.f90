program right
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  if (me == 0) call execute_command_line('sleep 0.3')
  call MPI_Ibarrier(MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
