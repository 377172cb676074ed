! After 10 barriers rank 0 waits in Recv. Rank 1 stops once the file `go` exists.
program stops
  use mpi_f08
  implicit none
  integer :: rank, i
  logical :: go = .false.
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do i = 1, 10
    call MPI_Barrier(MPI_COMM_WORLD)
  end do
  if (rank == 0) call MPI_Recv(i, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  do while (.not. go)
    call execute_command_line('sleep 0.05')
    inquire (file='go', exist=go)
  end do
  stop 3
end program
