program wrong
  use mpi_f08
  implicit none
  logical :: done = .false.
  type(MPI_Request) :: request
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  if (me == 0) call execute_command_line('sleep 0.3')
  call MPI_Ibarrier(MPI_COMM_WORLD, request)
  do while (.not. done)
    call MPI_Test(request, done, MPI_STATUS_IGNORE)
  end do
  call MPI_Finalize()
end program
