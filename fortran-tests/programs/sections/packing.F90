! Times three ways to pack a section. Run it on 1 rank under `mpilens run --repair`.
!   compiler  passes the section to an explicit-shape dummy, as on set A, and then makes the call
!   repair    gives the section to the same call: a Reduce_local whose operation does nothing
!   datatype  has the library pack it, through MPI_Pack and a derived datatype
! Each figure is the best of several interleaved rounds, in processor time.
module packing_calls
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  type(MPI_Op) :: nothing
  real(8), allocatable :: sink(:)
contains
  subroutine do_nothing(input, inout, items, datatype)
    type(c_ptr), value :: input, inout
    integer :: items
    type(MPI_Datatype) :: datatype
  end subroutine

  subroutine consume(buffer, bytes)
    type(*), dimension(..) :: buffer
    integer, intent(in) :: bytes
    call MPI_Reduce_local(buffer, sink, bytes, MPI_BYTE, nothing)
  end subroutine

  subroutine consume_copy(buffer, bytes)
    type(*), intent(in), target :: buffer(*)
    integer, intent(in) :: bytes
    character, pointer :: copy(:)
    call c_f_pointer(c_loc(buffer), copy, [bytes])
    call consume(copy, bytes)
  end subroutine

  type(MPI_Datatype) function strided(element_bytes, extents, strides)
    integer, intent(in) :: element_bytes, extents(:), strides(:)
    integer :: d
    call MPI_Type_contiguous(element_bytes, MPI_BYTE, strided)
    do d = 1, size(extents)
      call MPI_Type_create_hvector(extents(d), 1, int(strides(d)*element_bytes, MPI_ADDRESS_KIND), (strided), strided)
    end do
    call MPI_Type_commit(strided)
  end function
end module

#define COMPARE(label, section, first, strides) \
  bytes = size(section)*storage_size(section)/8; \
  datatype = strided(storage_size(section)/8, shape(section), strides); \
  best = huge(best); \
  do round = 1, 7; do way = 1, 3; \
    call cpu_time(start); \
    do trip = 1, trips(); \
      position = 0; \
      if (way == 1) call consume_copy(section, bytes); \
      if (way == 2) call consume(section, bytes); \
      if (way == 3) call MPI_Pack(first, 1, datatype, sink, bytes, position, MPI_COMM_SELF); \
    end do; \
    call cpu_time(finish); \
    best(way) = min(best(way), (finish - start)/trips()); \
  end do; end do; \
  print '(a,t26,i9,3f12.2,f8.2)', label, bytes, 1e6*best, best(2)/best(1)

program packing
  use packing_calls
  implicit none
  real(8), allocatable :: u(:, :), v(:, :, :)
  real, allocatable :: s(:, :)
  complex(8), allocatable :: z(:, :)
  type(MPI_Datatype) :: datatype
  real(8) :: start, finish, best(3)
  integer :: n, m, level, bytes, round, way, trip, position

  call MPI_Init()
  call MPI_Op_create(do_nothing, .true., nothing)
  print '(a,t26,a9,3a12,a8)', 'section', 'bytes', 'compiler us', 'repair us', 'datatype us', 'ratio'
  do level = 1, 3
    m = 16*4**(level - 1)
    n = 4*m*m
    allocate (u(8, n), v(m + 4, m, m), sink(8*n), source=1d0)
    allocate (s(4, n), source=1.0)
    allocate (z(3, n), source=(1d0, 1d0))
    COMPARE('u(2, :)', u(2, :), u(2, 1), (/8/))
    COMPARE('u(2, n:1:-1)', u(2, n:1:-1), u(2, n), (/-8/))
    COMPARE('u(2:4, :)', u(2:4, :), u(2, 1), (/1, 8/))
    COMPARE('s(1:4:2, :)', s(1:4:2, :), s(1, 1), (/2, 4/))
    COMPARE('z(2, :)', z(2, :), z(2, 1), (/3/))
    COMPARE('v(3:m+2, 2:5, :)', v(3:m + 2, 2:5, :), v(3, 2, 1), (/1, m + 4, (m + 4)*m/))
    deallocate (u, v, s, z, sink)
  end do
  call MPI_Finalize()

contains

  integer function trips()
    trips = max(2, 8000000/bytes)
  end function
end program
