! One generated case, and the memory and MPI objects that it works on.
module case_state
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  implicit none

  integer, parameter :: send = 1, receive = 2, arena_bytes = 2**20, target_bytes = 2**16
  integer, parameter :: element_bytes(7) = [1, 2, 4, 8, 16, 5, 24]

  ! parent(lo(1):hi(1):step(1), ...), with the scalar subscript 1 past its rank.
  type section
    integer :: rank, parent(7), lo(7), hi(7), step(7), count, displacements(2)
  end type

  type generated_case
    integer :: number
    character(len=32) :: family, routine
    ! in_place names the buffer that MPI_IN_PLACE replaces on each rank, or is 0.
    integer :: element, datatype, root, file_items, in_place(0:1)
    logical :: user_operation, between_groups, no_peer, passive
    type(section) :: sections(2)
  end type

  type(generated_case) :: c
  integer :: me, item_bytes
  ! Each parent array lies between two guard zones in its column.
  integer(int8), target, asynchronous :: arenas(arena_bytes, 2)
  integer(int8), asynchronous :: window_memory(target_bytes)
  integer(int8) :: file_content(target_bytes)
  ! The bytes of the receive buffer that the current call is given.
  integer(int8), pointer, asynchronous :: received(:, :, :, :, :, :, :, :)
  type(MPI_Comm) :: comm
  type(MPI_Datatype) :: item
  type(MPI_Op) :: op
  type(MPI_Win) :: win
  type(MPI_File) :: file

contains

  integer function parent_bytes(side)
    integer, intent(in) :: side
    parent_bytes = element_bytes(c%element)*product(c%sections(side)%parent)
  end function

  ! Wide enough for the wildest address that a library works out.
  integer function guard_bytes(side)
    integer, intent(in) :: side
    guard_bytes = 16*(parent_bytes(side)/2 + 64)
  end function

  logical function holds_reals()
    holds_reals = any(c%element == [4, 5, 7])
  end function

  subroutine choose_datatype()
    type(MPI_Datatype) :: parts(7), element
    integer :: part_bytes
    integer(MPI_ADDRESS_KIND) :: bytes
    parts = [MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER, MPI_REAL8, MPI_REAL8, MPI_CHARACTER, MPI_REAL8]
    bytes = element_bytes(c%element)
    call MPI_Type_size(parts(c%element), part_bytes)
    element = merge(MPI_COMPLEX16, parts(c%element), c%element == 5)
    if (c%element > 5) call MPI_Type_contiguous(int(bytes)/part_bytes, parts(c%element), element)
    select case (c%datatype)
    case (1); item = element
    case (2); item = MPI_BYTE
    case (3); item = parts(c%element)
    case (4); call MPI_Type_contiguous(2, element, item)
    case (5); call MPI_Type_vector(2, 1, 2, element, item)
    case (6); call MPI_Type_create_resized(element, 0*bytes, 2*bytes, item)
    end select
    call MPI_Type_commit(item)
    call MPI_Type_size(item, item_bytes)
  end subroutine

  ! Like most programs' operations, it expects the datatype that the program named.
  subroutine mix(input, inout, items, datatype)
    use, intrinsic :: iso_c_binding
    type(c_ptr), value :: input, inout
    integer :: items
    type(MPI_Datatype) :: datatype
    integer(int8), pointer :: a(:), b(:)
    call c_f_pointer(input, a, [items*item_bytes])
    call c_f_pointer(inout, b, [items*item_bytes])
    b = ieor(a, b)
  end subroutine
end module
