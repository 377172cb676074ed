! Faults in counts and datatypes, and legal calls that look like them. One rank.
! A comment with `always` marks each line that has a finding.
program buffers
  use mpi_f08
  implicit none
  type pair
    real :: x, y
  end type
  real :: a(10, 10) = 1, large(200)
  real(8) :: d(10) = 1, scalar = 1
  integer :: numbers(10) = 1, step
  integer(8) :: longs(10) = 1
  complex :: z(10) = 1
  character(16) :: text = 'sixteen letters.'
  type(pair) :: pairs(5) = pair(1, 2)
  type(MPI_Datatype) :: row
  type(MPI_Comm) :: self

  call MPI_Init()
  self = MPI_COMM_SELF
  call MPI_Type_vector(10, 1, 10, MPI_REAL, row)
  call MPI_Type_commit(row)

  call MPI_Bcast(a(:, 1), 11, MPI_REAL, 0, self) ! always: count-exceeds-buffer
  call MPI_Bcast(a(:, 1:9), 1, row, 0, self) ! always: count-exceeds-buffer
  call MPI_Gather(a(:, 1), 10, MPI_REAL, large(1:9), 10, MPI_REAL, 0, self) ! always: count-exceeds-buffer
  call MPI_Gatherv(a, 5, MPI_REAL, large(1:9), [5], [5], MPI_REAL, 0, self) ! always: count-exceeds-buffer
  do step = 9, 12
    call MPI_Bcast(a(:, 2), step, MPI_REAL, 0, self) ! always: count-exceeds-buffer
  end do
  call MPI_Bcast(a, 100, MPI_REAL, 0, self)
  call MPI_Bcast(a, 1, row, 0, self)
  call MPI_Bcast(a(1, 2), 90, MPI_REAL, 0, self)
  call MPI_Bcast(a(1:0, 1), 0, MPI_INTEGER, 0, self)
  call MPI_Send(d(1:2), 10, MPI_REAL8, MPI_PROC_NULL, 0, self)
  call MPI_Gatherv(a, 5, MPI_REAL, large(1:10), [5], [5], MPI_REAL, 0, self)
  call older_styles(a, a)

  call MPI_Bcast(d, 10, MPI_REAL, 0, self) ! always: type-mismatch
  call MPI_Bcast(numbers, 10, MPI_REAL, 0, self) ! always: type-mismatch
  call MPI_Bcast(longs, 10, MPI_INTEGER, 0, self) ! always: type-mismatch
  call MPI_Allreduce(MPI_IN_PLACE, scalar, 1, MPI_INTEGER8, MPI_SUM, self) ! always: type-mismatch
  call MPI_Allreduce(MPI_IN_PLACE, d, 10, MPI_DOUBLE_PRECISION, MPI_SUM, self)
  call MPI_Allreduce(MPI_IN_PLACE, d, 5, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, self)
  call MPI_Bcast(d, 80, MPI_BYTE, 0, self)
  call MPI_Bcast(d, 80, MPI_PACKED, 0, self)
  call MPI_Bcast(d, 10, MPI_DOUBLE, 0, self)
  call MPI_Bcast(z, 20, MPI_REAL, 0, self)
  call MPI_Bcast(a, 50, MPI_COMPLEX, 0, self)
  call MPI_Bcast(longs, 10, MPI_AINT, 0, self)
  call MPI_Bcast(text, 16, MPI_CHARACTER, 0, self)
  call MPI_Bcast(pairs, 10, MPI_REAL, 0, self)

  call MPI_Type_free(row)
  call MPI_Finalize()
contains
  subroutine older_styles(assumed_size, of_one)
    real :: assumed_size(10, *), of_one(1)
    call MPI_Bcast(assumed_size, 100, MPI_REAL, 0, self)
    call MPI_Bcast(of_one, 100, MPI_REAL, 0, self)
  end subroutine
end program
