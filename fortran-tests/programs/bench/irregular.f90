! The Fortran twin of irregular.c: set A on Open MPI 4 and 5, and set B on MPICH.
! Usage: irregular same|sizes|steps|panels|reduce|strided CALLS
program irregular
  use mpi_f08
  use iso_fortran_env, only: int64, real64
  implicit none
  real(real64), asynchronous :: out(4096), in(4096)
  character(20) :: pattern, text
  integer(int64) :: state = 12345
  integer :: calls, round, i, side, first, n
  real(real64) :: start, best = 1d30
  type(MPI_Request) :: requests(12)
  type(MPI_Datatype) :: panel

  call get_command_argument(1, pattern)
  call get_command_argument(2, text)
  read (text, *) calls
  out = 0
  call MPI_Init()
  do round = 1, 7
    start = MPI_Wtime()
    select case (pattern)
    case ('same')
      do i = 1, calls
        call MPI_Send(out, 1, MPI_REAL8, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
      end do
    case ('sizes')
      do i = 1, calls
        first = 1 + draw(2048)
        n = draw(2048)
        call MPI_Send(out(first:first + n - 1), n, MPI_REAL8, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
      end do
    case ('strided') ! as `sizes`, in a section with gaps
      do i = 1, calls
        first = 1 + draw(2048)
        n = 1 + draw(64)
        call MPI_Send(out(first:first + 2*n - 1:2), n, MPI_REAL8, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
      end do
    case ('steps')
      do i = 0, calls - 1, 13
        do side = 0, 5
          call MPI_Irecv(in(16*side + 1:16*side + 16), 16, MPI_REAL8, 0, mod(i + side, 30000), &
                         MPI_COMM_WORLD, requests(1 + side))
        end do
        do side = 0, 5
          n = 1 + draw(16)
          call MPI_Isend(out(16*side + 1:16*side + n), n, MPI_REAL8, 0, mod(i + side, 30000), &
                         MPI_COMM_WORLD, requests(7 + side))
        end do
        call MPI_Waitall(12, requests, MPI_STATUSES_IGNORE)
      end do
    case ('panels')
      do i = 1, calls, 5
        call MPI_Type_vector(1 + draw(8), 4, 64, MPI_REAL8, panel)
        call MPI_Type_commit(panel)
        call MPI_Send(out, 1, panel, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
        call MPI_Type_free(panel)
        call MPI_Send(out, 1, MPI_REAL8, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
      end do
    case ('reduce')
      do i = 1, calls
        first = 1 + draw(2048)
        n = 1 + draw(64)
        call MPI_Allreduce(MPI_IN_PLACE, out(first:first + n - 1), n, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
      end do
    case default
      error stop 'no such pattern'
    end select
    best = min(best, (MPI_Wtime() - start)*1d9/calls)
  end do
  print '(a, f0.1)', 'ns_per_call ', best
  call MPI_Finalize()

contains

  integer function draw(below)
    integer, intent(in) :: below
    state = iand(state*1664525 + 1013904223, 4294967295_int64)
    draw = int(mod(state/256, int(below, int64)))
  end function
end program
