! With the argument `outside` or `longer`, an access does not fit, and the library may end the job.
program window_bounds
#ifdef F08
  use mpi_f08
  implicit none
  type(MPI_Win) :: win
#else
  use mpi
  implicit none
  integer :: win
#endif
  integer, asynchronous :: cells(16) = 0, a(4) = 0
  integer(MPI_ADDRESS_KIND) :: bytes, at = 2
  integer :: me, ierror
  character(8) :: fault

  call get_command_argument(1, fault)
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierror)
  bytes = merge(64, 20, me == 0)
  call MPI_Win_create(cells, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
  call MPI_Win_fence(0, win, ierror)
  if (me == 0) call MPI_Put(a, 3, MPI_INTEGER, 1, at, 3, MPI_INTEGER, win, ierror)
  call MPI_Win_fence(0, win, ierror)
  if (me == 0 .and. fault == 'outside') then
    call MPI_Put(a, 4, MPI_INTEGER, 1, at, 4, MPI_INTEGER, win, ierror)
  else if (me == 0 .and. fault == 'longer') then
    call MPI_Get(a, 2, MPI_INTEGER, 1, at, 3, MPI_INTEGER, win, ierror)
  end if
  call MPI_Win_fence(0, win, ierror)
  call MPI_Win_free(win, ierror)
  call MPI_Finalize(ierror)
end program
