! Level 0 before MPI starts, 3 barriers, level 1, 2 barriers. BINDING is mpi or mpi_f08.
program pcontrol
  use BINDING
  implicit none
  integer :: i, ierror
  call MPI_Pcontrol(0)
  call MPI_Init(ierror)
  do i = 1, 5
    if (i == 4) call MPI_Pcontrol(1)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
  end do
  call MPI_Finalize(ierror)
end program
