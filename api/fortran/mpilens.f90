! Regions and test assertions for programs that mpilens records. Fortran 2008.
!
! Compile this file with the program, since each compiler has its own module format. It looks for
! libmpilens.so at run time, so the program needs no mpilens library to link or to run. Before
! glibc 2.34 it needs -ldl.
module mpilens
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private

  public :: mpilens_region_begin, mpilens_region_end
  public :: mpilens_is_loaded, mpilens_reset, mpilens_get_counts, mpilens_last_buffer

  integer, parameter, public :: MPILENS_MAX_RANK = 15
  integer, parameter, public :: MPILENS_SENT = 0, MPILENS_RECEIVED = 1

  ! What all threads of this process did since the last reset.
  type, bind(c), public :: mpilens_counts
    integer(c_int64_t) :: calls = 0
    integer(c_int64_t) :: messages_sent = 0
    integer(c_int64_t) :: messages_received = 0
    integer(c_int64_t) :: bytes_sent = 0
    integer(c_int64_t) :: bytes_received = 0
    integer(c_int64_t) :: strided_buffers = 0 ! Seen only where the binding passes descriptors.
  end type

  ! The shape of an array. Each list has `rank` entries; an unknown extent is -1.
  type, bind(c), public :: mpilens_buffer
    integer(c_int64_t) :: element_bytes = 0
    integer(c_int64_t) :: rank = 0
    integer(c_int64_t) :: contiguous = 0 ! 1 or 0
    integer(c_int64_t) :: lower_bounds(MPILENS_MAX_RANK) = 0
    integer(c_int64_t) :: extents(MPILENS_MAX_RANK) = 0
    integer(c_int64_t) :: byte_strides(MPILENS_MAX_RANK) = 0
  end type

  abstract interface
    subroutine marker(name, length) bind(c)
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine

    subroutine resetter() bind(c)
    end subroutine

    subroutine counts_reader(routine, length, counts) bind(c)
      import :: c_char, c_size_t, mpilens_counts
      character(kind=c_char), intent(in) :: routine(*)
      integer(c_size_t), value :: length
      type(mpilens_counts), intent(inout) :: counts
    end subroutine

    integer(c_int) function buffer_reader(direction, buffer) bind(c)
      import :: c_int, mpilens_buffer
      integer(c_int), value :: direction
      type(mpilens_buffer), intent(inout) :: buffer
    end function
  end interface

  interface
    type(c_funptr) function dlsym(handle, symbol) bind(c, name="dlsym")
      import :: c_char, c_funptr, c_ptr
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: symbol(*)
    end function
  end interface

contains

  ! Regions. Without the library they do nothing. Trailing blanks are no part of a name.

  ! Opens a region on this thread, inside those that are open.
  recursive subroutine mpilens_region_begin(name)
    character(*), intent(in) :: name
    integer(c_intptr_t), save :: cache = 0
    call mark(cache, "mpilens_region_begin_v1", name)
  end subroutine

  ! Closes the region of that name.
  recursive subroutine mpilens_region_end(name)
    character(*), intent(in) :: name
    integer(c_intptr_t), save :: cache = 0
    call mark(cache, "mpilens_region_end_v1", name)
  end subroutine

  ! Tests. Without the library, all but mpilens_is_loaded end the program with status 2.

  recursive logical function mpilens_is_loaded()
    mpilens_is_loaded = c_associated(find("mpilens_reset_v1"))
  end function

  ! Starts the counts again from zero. The recorded run keeps everything.
  recursive subroutine mpilens_reset()
    procedure(resetter), pointer :: reset
    call c_f_procpointer(require("mpilens_reset_v1"), reset)
    call reset()
  end subroutine

  ! The counts of one routine by its C name, such as "MPI_Isend", or of all.
  recursive type(mpilens_counts) function mpilens_get_counts(routine) result(counts)
    character(*), intent(in), optional :: routine
    procedure(counts_reader), pointer :: read_counts
    call c_f_procpointer(require("mpilens_counts_v1"), read_counts)
    if (present(routine)) then
      call read_counts(routine, len_trim(routine, c_size_t), counts)
    else
      call read_counts(" ", 0_c_size_t, counts)
    end if
  end function

  ! Describes this thread's latest send or receive buffer. False if it had no descriptor.
  recursive logical function mpilens_last_buffer(direction, buffer) result(described)
    integer, intent(in) :: direction
    type(mpilens_buffer), intent(out) :: buffer
    procedure(buffer_reader), pointer :: read_buffer
    call c_f_procpointer(require("mpilens_last_buffer_v1"), read_buffer)
    described = read_buffer(int(direction, c_int), buffer) /= 0
  end function

  ! The cache is a single word, so threads that race to fill it all store the same value.
  recursive subroutine mark(cache, symbol, name)
    integer(c_intptr_t), intent(inout) :: cache
    character(*), intent(in) :: symbol, name
    integer(c_intptr_t), parameter :: not_looked_for = 0, absent = -1
    procedure(marker), pointer :: put_mark
    type(c_funptr) :: address
    if (cache == not_looked_for) then
      address = find(symbol)
      cache = merge(transfer(address, cache), absent, c_associated(address))
    end if
    if (cache == absent) return
    call c_f_procpointer(transfer(cache, address), put_mark)
    call put_mark(name, len_trim(name, c_size_t))
  end subroutine

  recursive type(c_funptr) function find(symbol)
    character(*), intent(in) :: symbol
    ! The null handle is RTLD_DEFAULT.
    find = dlsym(c_null_ptr, symbol // c_null_char)
  end function

  ! Zeroes in place of real counts would let a test pass that should fail.
  recursive type(c_funptr) function require(symbol) result(address)
    character(*), intent(in) :: symbol
    address = find(symbol)
    if (c_associated(address)) return
    write (error_unit, "(a)") "mpilens: this test needs libmpilens.so; link it with " // &
      "`mpilens config --libs`, or start it with `mpilens run`"
    stop 2
  end function
end module
