! Counts and datatypes that do not fit their variables, and legal calls that look alike. One rank.
! A comment with `always` marks each line that has a finding.
module fields
#ifdef HEADER
  include 'mpif.h'
#else
  use mpi
#endif
  type cell
    integer :: id
    real(8) :: mass, velocity(3)
  end type
  real(8) :: field(10) = 1
  real(8), allocatable :: grown(:)
  integer :: e
end module

program variables
  use fields
  implicit none
  integer :: numbers(10), single, row
  real :: plane(4, 4)
  type(cell) :: cells(2)

  call MPI_Init(e)
  allocate(grown(10))
  call MPI_Type_vector(4, 1, 4, MPI_REAL, row, e)
  call MPI_Type_commit(row, e)

  call MPI_Bcast(numbers, 11, MPI_INTEGER, 0, MPI_COMM_SELF, e) ! always: count-exceeds-buffer
  call MPI_Bcast(single, 2, MPI_INTEGER, 0, MPI_COMM_SELF, e) ! always: count-exceeds-buffer
  call MPI_Bcast(field(3), 9, MPI_REAL8, 0, MPI_COMM_SELF, e) ! always: count-exceeds-buffer
  call MPI_Bcast(grown(1:4), 5, MPI_REAL8, 0, MPI_COMM_SELF, e) ! always: count-exceeds-buffer
  call MPI_Bcast(plane(1, 2), 1, row, 0, MPI_COMM_SELF, e) ! always: count-exceeds-buffer
  call MPI_Bcast(field, 10, MPI_REAL, 0, MPI_COMM_SELF, e) ! always: type-mismatch
  call MPI_Bcast(grown, 10, MPI_INTEGER8, 0, MPI_COMM_SELF, e) ! always: type-mismatch
  call MPI_Bcast(grown, 1, row, 0, MPI_COMM_SELF, e) ! always: type-mismatch
  call MPI_Bcast(cells(2)%velocity, 3, MPI_REAL, 0, MPI_COMM_SELF, e) ! always: type-mismatch
  call automatic(6)
  call passed_down(numbers, 12)

  call MPI_Bcast(plane(4, 1), 1, row, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(plane(1, 2), 12, MPI_REAL, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(plane(2, :), 4, MPI_REAL, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(cells(1)%mass, 4, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(cells(1)%id, 10, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Allreduce(MPI_IN_PLACE, field, 10, MPI_REAL8, MPI_SUM, MPI_COMM_SELF, e)
  call shadows()
  call older_styles(field, field, field, 20, MPI_REAL8)
  call shared_storage()

  call MPI_Type_free(row, e)
  call MPI_Finalize(e)
contains
  subroutine shadows()
    call MPI_Bcast(field, 10, MPI_REAL8, 0, MPI_COMM_SELF, e)
    call MPI_Bcast(numbers, 10, MPI_INTEGER, 0, MPI_COMM_SELF, e)
    block
      integer :: field(30), work(2)
      call MPI_Bcast(field, 30, MPI_INTEGER, 0, MPI_COMM_SELF, e)
      call MPI_Bcast(work, 2, MPI_INTEGER, 0, MPI_COMM_SELF, e)
    end block
    block
      real, allocatable :: work(:)
      allocate(work(8))
      call MPI_Bcast(work, 8, MPI_REAL, 0, MPI_COMM_SELF, e)
    end block
    associate (numbers => grown)
      call MPI_Bcast(numbers, 10, MPI_REAL8, 0, MPI_COMM_SELF, e)
    end associate
  end subroutine

  subroutine automatic(n)
    integer :: n, mask(n, 2)
    call MPI_Bcast(mask, n, MPI_REAL8, 0, MPI_COMM_SELF, e) ! always: type-mismatch
  end subroutine
end program

subroutine passed_down(numbers, n)
  use fields
  integer :: n, numbers(n)
  call MPI_Bcast(numbers, n, MPI_INTEGER, 0, MPI_COMM_SELF, e) ! always: count-exceeds-buffer
  e = 0
end subroutine

subroutine older_styles(assumed_size, of_one, words, n, datatype)
  use fields
  integer :: n, assumed_size(*), of_one(1), words(n), datatype
  call MPI_Bcast(assumed_size, 10, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(of_one, 10, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(words, 10, datatype, 0, MPI_COMM_SELF, e)
end subroutine

subroutine shared_storage()
  use fields
  real(8) :: rate, limit
  integer :: steps, every, work(20), head(4), tail(8), saved(8)
  real(8) :: reals(10), saved_reals(4)
  common /settings/ rate, limit, steps, every
  equivalence (work, reals), (head(3), tail(1)), (saved, saved_reals)
  save saved
  work = 0
  tail = 0
  call MPI_Bcast(rate, 2, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(rate, 6, MPI_INTEGER, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(steps, 3, MPI_INTEGER, 0, MPI_COMM_SELF, e) ! always: count-exceeds-buffer
  call MPI_Bcast(limit, 1, MPI_REAL, 0, MPI_COMM_SELF, e) ! always: type-mismatch
  call MPI_Bcast(work, 10, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(saved, 4, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(head, 10, MPI_INTEGER, 0, MPI_COMM_SELF, e)
end subroutine
