! Legal calls that look as if MPI were left with a temporary. One rank.
program no_copies
  use requests
  use store
  implicit none
  real :: hidden(4, 4) = 1
  integer :: level

  call MPI_Init_thread(LEVEL_WANTED, level, ierror)
  call other_meanings(2)
  call contiguous_at_run_time(1, 3)
  call one_row(row, row, 1)
  call nothing_moves(0)
  call never_started(1000)
  call passed_down()
  call private_to_a_thread(4)
  call completed_by_another_thread()
  call MPI_Finalize(ierror)
contains
  subroutine other_meanings(k)
    use intrinsic_names
    integer :: k
    integer(MPI_ADDRESS_KIND) :: address
    type columns
      real :: x(4)
    end type
#ifdef NEVER_DEFINED
    type(point) :: p(4)
#else
    type(columns) :: p
#endif
    real, target :: local(1, 4)
    real, pointer :: view(:, :)
    p%x = 1
    local = 1
    view => local
    address = loc(local)
    call MPI_Isend(sum(k), 1, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(pack(1:k), k, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(%val(address), 4, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(p%x, 4, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(view(1, :), 4, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    associate (hidden => local)
      call MPI_Isend(hidden(1:1, 1:4), 4, MPI_REAL, 0, 0, self, request, ierror)
      call finish()
    end associate
    block
      real :: field(2, 4)
      field = 1
      call MPI_Isend(field(1:k, :), 8, MPI_REAL, 0, 0, self, request, ierror)
      call finish()
    end block
  end subroutine

  subroutine contiguous_at_run_time(one, n)
    integer :: one, n
    real, allocatable :: thin(:, :), wide(:, :)
    real :: automatic(n, 2), fixed(3, 2)
    allocate (thin(one, 400), wide(n, 2), source=1.0)
    automatic = 1
    fixed = 1
    call MPI_Isend(thin(1, :), 400, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(thin(one, :), 400, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(wide(1:n, :), 2*n, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(automatic(1:3, 1:2), 6, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(fixed(1:n, :), 6, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(fixed(1:n:one, 1), n, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Bcast(thin(1, :), 400, MPI_REAL, 0, self, ierror)
  end subroutine

  subroutine one_row(shaped, sized, lda)
    integer :: lda
    real :: shaped(:, :), sized(lda, *)
    call MPI_Isend(shaped(1, :), 4, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Isend(sized(1, 1:4), 4, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
  end subroutine

  subroutine nothing_moves(zero)
    integer :: zero
    call MPI_Isend(field(1, 1:zero), zero, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Irecv(field(1, :), side, MPI_REAL, MPI_PROC_NULL, 0, self, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  end subroutine

  subroutine never_started(n)
    integer :: n
    real, allocatable :: unused(:)
    allocate (unused(n))
    call MPI_Send_init(unused, n, MPI_REAL, 0, 0, self, other, ierror)
    deallocate (unused)
    call MPI_Send_init(field, side, MPI_REAL, 0, 0, self, request, ierror)
    call MPI_Start(request, ierror)
    call finish()
    call MPI_Request_free(request, ierror)
    call MPI_Request_free(other, ierror)
  end subroutine

  subroutine passed_down()
    real :: local(side)
    local = 1
    call post_and_wait(field(1, :))
    call post(field(1, :), local)
    call finish()
  end subroutine

  ! The caller's copy lasts until this returns.
  subroutine post_and_wait(values)
    real :: values(side)
    call MPI_Isend(values, side, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
  end subroutine

  subroutine post(weights, values)
    real :: values(side), weights(side)
    values = values*weights
    call MPI_Isend(values, side, MPI_REAL, 0, 0, self, request, ierror)
  end subroutine

  subroutine private_to_a_thread(n)
    integer :: n
    !$omp parallel num_threads(1) private(field)
    field = 1
    call MPI_Isend(field(1:n, :), n*side, MPI_REAL, 0, 0, self, request, ierror)
    call finish()
    call MPI_Barrier(self, ierror)
    !$omp end parallel
  end subroutine

  subroutine completed_by_another_thread()
    use omp_lib
    real, allocatable :: values(:)
    if (level < MPI_THREAD_MULTIPLE) return
    allocate (values(1000), source=1.0)
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) call MPI_Isend(values, 1000, MPI_REAL, 0, 0, self, request, ierror)
    !$omp barrier
    if (omp_get_thread_num() == 1) call finish()
    !$omp end parallel
    deallocate (values)
  end subroutine
end program
