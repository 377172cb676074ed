! The modules of copies.F90 and no_copies.F90, in a file of their own.
module store
  implicit none
  integer, parameter :: side = 4
  type point
    real :: x, y
  end type
  type patch
    real :: fixed(side, side)
    real, allocatable :: cells(:, :)
  end type
  type, extends(patch) :: tile
  end type
  real :: field(side, side) = 1, row(1, side) = 1
  real, allocatable :: grid(:, :)
  type(point) :: points(side) = point(1, 2)
end module

module intrinsic_names
  implicit none
  real :: sum(4) = 1, pack(4) = 1
end module

module requests
  use mpi
  implicit none
  integer, parameter :: self = MPI_COMM_SELF
  integer :: request, other, ierror
contains
  ! Receives what one MPI_Isend has sent, and completes that.
  subroutine finish()
    real, save :: got(1000)
    call MPI_Recv(got, size(got), MPI_REAL, 0, 0, self, MPI_STATUS_IGNORE, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  end subroutine
end module
