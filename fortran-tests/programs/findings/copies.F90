! Each marked call is given a temporary that MPI still uses when it is gone. One rank.
program copies
  use requests
  use store
  implicit none
  real :: plane(6, 6) = 1
  integer :: n = 4, level

  call MPI_Init_thread(LEVEL_WANTED, level, ierror)
  allocate (grid(0:5, 6), source=1.0)
  call of_modules(n)
  call of_locals(n)
  call of_dummies(plane, plane, 6)
  call of_host()
  call computed(n)
  call passed_down(n)
  call side_by_side(n)
  call kept(n)
  call MPI_Finalize(ierror)
contains
  subroutine of_host()
    call MPI_Isend(plane(2, 1:n), n, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
  end subroutine

  subroutine of_modules(n)
    use store, only: renamed => field
    integer :: n
    call MPI_Isend(renamed(1, :), side, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(grid(1, 1:side), side, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(grid(1:n, 1:2), 2*n, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(points%y, side, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
  end subroutine

  subroutine of_locals(n)
    integer :: n
    real :: fixed(8, 8), automatic(n, n)
    type(point) :: cloud(n)
    type(tile) :: t
    fixed = 1
    automatic = 1
    cloud = point(1, 2)
    t%fixed = 1
    allocate (t%cells(n, n), source=1.0)
    call MPI_Isend(fixed(1:8:2, 1), 4, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(fixed(n, 1:n), n, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(automatic(1, :), n, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(cloud(1:3)%x, 3, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(t%fixed(2, :), side, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(t%cells(1, 1:3), 3, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
  end subroutine

  subroutine of_dummies(shaped, sized, lda)
    integer :: lda
    real :: shaped(:, :), sized(lda, *)
    call MPI_Isend(shaped(1, :), lda, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(shaped(1, 1:4), 4, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(sized(1, 1:4), 4, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
  end subroutine

  subroutine computed(n)
    integer :: n, list(3)
    list = [1, n, 2]
    call MPI_Isend(field(list, 1), 3, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(2*field(:, 1), side, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(grid(:, 1) + 1, 6, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
    call MPI_Isend(sum(field, 2), side, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call finish()
  end subroutine

  subroutine passed_down(n)
    integer :: n
    call post(side, field(2, :))
    call finish()
    call relay(grid(2, 1:n), n)
    call finish()
  end subroutine

  subroutine post(count, values)
    integer :: count
    real :: values(count)
    call MPI_Isend(values, count, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
  end subroutine

  subroutine relay(values, count)
    integer :: count
    real :: values(*)
    call MPI_Isend(values, count, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
  end subroutine

  ! The second copy is given the memory of the first.
  subroutine side_by_side(n)
    integer :: n
    real :: got(4)
    call MPI_Isend(grid(n, 1:n), n, MPI_REAL, 0, 0, self, other, ierror) ! always: temporary-in-nonblocking
    call MPI_Isend(grid(1, 1:n), n, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call MPI_Recv(got, n, MPI_REAL, 0, 0, self, MPI_STATUS_IGNORE, ierror)
    call finish()
    call MPI_Wait(other, MPI_STATUS_IGNORE, ierror)
  end subroutine

  subroutine kept(n)
    integer :: n
    call MPI_Send_init(grid(n, 2:n), 3, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call MPI_Start(request, ierror)
    call finish()
    call MPI_Request_free(request, ierror)
    call MPI_Send_init(field(1, :), side, MPI_REAL, 0, 0, self, request, ierror) ! always: temporary-in-nonblocking
    call MPI_Start(request, ierror)
    call finish()
    call MPI_Request_free(request, ierror)
  end subroutine
end program
