! Makes the current case's call on its sections, or on contiguous copies of them.
module cutting
  use, intrinsic :: iso_c_binding
  use case_state
  use calls
  implicit none
  private
  public :: perform_on_sections, perform_on_copies

  type point
    real(real64) :: x, y, z
  end type

contains

  subroutine perform_on_sections()
    received => bytes_of(receive)
    call cut(send, 0)
  end subroutine

  ! Runs once for each side. The second time, `first` is the send section.
  recursive subroutine cut(side, first)
    integer, intent(in) :: side
    type(*), dimension(..), asynchronous :: first
    integer :: lo(7), hi(7), step(7)
    lo = c%sections(side)%lo
    hi = c%sections(side)%hi
    step = c%sections(side)%step
    select case (c%element)
    case (1); block
      integer(int8), pointer :: p(:, :, :, :, :, :, :)
#include "cut.inc"
    end block
    case (2); block
      integer(int16), pointer :: p(:, :, :, :, :, :, :)
#include "cut.inc"
    end block
    case (3); block
      integer(int32), pointer :: p(:, :, :, :, :, :, :)
#include "cut.inc"
    end block
    case (4); block
      real(real64), pointer :: p(:, :, :, :, :, :, :)
#include "cut.inc"
    end block
    case (5); block
      complex(real64), pointer :: p(:, :, :, :, :, :, :)
#include "cut.inc"
    end block
    case (6); block
      character(len=5), pointer :: p(:, :, :, :, :, :, :)
#include "cut.inc"
    end block
    case (7); block
      type(point), pointer :: p(:, :, :, :, :, :, :)
#include "cut.inc"
    end block
    end select
  end subroutine

  recursive subroutine next(section, first)
    type(*), dimension(..), asynchronous :: section, first
    if (rank(first) == 0) call cut(receive, section)
    if (rank(first) > 0) call perform(first, section)
  end subroutine

  ! A section as bytes, which run along an extra first dimension.
  function bytes_of(side) result(bytes)
    integer, intent(in) :: side
    integer(int8), pointer :: bytes(:, :, :, :, :, :, :, :)
    associate (lo => c%sections(side)%lo, hi => c%sections(side)%hi, step => c%sections(side)%step)
      call c_f_pointer(c_loc(arenas(guard_bytes(side) + 1, side)), bytes, &
                       [element_bytes(c%element), c%sections(side)%parent])
      bytes => bytes(:, T(1), T(2), T(3), T(4), T(5), T(6), T(7))
    end associate
  end function

  ! The standard's own definition of a call on sections.
  subroutine perform_on_copies()
    integer(int8), allocatable, target, asynchronous, dimension(:, :, :, :, :, :, :, :) :: s, r
    allocate (s, source=bytes_of(send))
    allocate (r, source=bytes_of(receive))
    received => r
    call flat(s, size(s), r, size(r))
    received => bytes_of(receive)
    received = r
  contains
    subroutine flat(s, send_bytes, r, receive_bytes)
      integer, intent(in) :: send_bytes, receive_bytes
      integer(int8) :: s(send_bytes), r(receive_bytes)
      call perform(s, r)
    end subroutine
  end subroutine
end module
