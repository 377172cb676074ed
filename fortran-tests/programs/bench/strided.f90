! Nanoseconds for an MPI_Send of a strided row to MPI_PROC_NULL through mpi_f08, best of 7 rounds.
! Usage: strided same|moving CALLS. With "moving", each call sends another row.
program strided
  use mpi_f08
  implicit none
  real(8) :: u(64, 16), start, best
  integer :: calls, round, i, rows
  character(len=16) :: word

  call get_command_argument(1, word)
  rows = merge(64, 1, word == 'moving')
  call get_command_argument(2, word)
  read (word, *) calls
  u = 0
  best = huge(best)
  call MPI_Init()
  do round = 1, 7
    start = MPI_Wtime()
    do i = 1, calls
      call MPI_Send(u(1 + iand(i, rows - 1), :), 16, MPI_REAL8, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
    end do
    best = min(best, (MPI_Wtime() - start)*1d9/calls)
  end do
  print '(a,f0.1)', 'ns_per_call ', best
  call MPI_Finalize()
end program
