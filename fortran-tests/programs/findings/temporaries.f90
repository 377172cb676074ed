! Arguments that the compiler copies, and ones that it does not. One rank.
! Comments mark the findings: on `set A`, on `set B`, or `always`.
program temporaries
  use mpi_f08
  implicit none
  type point
    real :: x, array(4)
  end type
  real, asynchronous :: a(0:5, 0:5) = 1, flat(1, 4) = 1
  type(point), asynchronous :: points(4), p
  type(MPI_Request) :: request
  type(MPI_Comm) :: self
  real :: plain(0:5, 0:5) = 1
  type(point) :: cloud(4)
  integer :: n = 4

  call MPI_Init()
  self = MPI_COMM_SELF
  points = point(1, 2)
  cloud = points
  p = points(1)
  call MPI_Isend(plain(1, 1:n), 4, MPI_REAL, 0, 0, self, request) ! set A: temporary-in-nonblocking
  call finish()
  call MPI_Isend(plain(1:2, 1:2), 4, MPI_REAL, 0, 0, self, request) ! set A: temporary-in-nonblocking
  call finish()
  call MPI_Isend(cloud%x, 4, MPI_REAL, 0, 0, self, request) ! always: temporary-in-nonblocking
  call finish()
  call MPI_Isend(2*p%array, 4, MPI_REAL, 0, 0, self, request) ! always: temporary-in-nonblocking
  call finish()

  call MPI_Isend(a(1:n, 1), 4, MPI_REAL, 0, 0, self, request)
  call finish()
  call MPI_Isend(a(:, 1:2), 4, MPI_REAL, 0, 0, self, request)
  call finish()
  call MPI_Isend(a(1, 1), 4, MPI_REAL, 0, 0, self, request)
  call finish()
  call MPI_Isend(flat(1, :), 4, MPI_REAL, 0, 0, self, request)
  call finish()
  call MPI_Isend(p%array, 4, MPI_REAL, 0, 0, self, request)
  call finish()
  call MPI_Isend(points(2)%array, 4, MPI_REAL, 0, 0, self, request)
  call finish()
  call MPI_Bcast(plain(1, 1:n), 4, MPI_REAL, 0, self)
  call MPI_Finalize()
contains
  subroutine finish()
    real :: got(4)
    call MPI_Recv(got, 4, MPI_REAL, 0, 0, self, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end subroutine
end program
