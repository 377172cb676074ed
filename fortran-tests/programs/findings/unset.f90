! Sends of data that was never set. One rank; compile with -finit-real=snan.
program unset
  use mpi_f08
  implicit none
  real(8) :: local(8), table(3, 4)
  real :: single(4)
  integer, allocatable :: numbers(:)
  type(MPI_Comm) :: self
  real(8) :: got(8)

  call MPI_Init()
  self = MPI_COMM_SELF
  allocate (numbers(6))
  local(1:5) = 1
  single(1:3) = 1
  numbers(1:2) = 1
  table(1, :) = 1
  table(2, 1:2) = 1
  call MPI_Bcast(local, 8, MPI_REAL8, 0, self) ! always: uninitialized-send
  call MPI_Bcast(single, 4, MPI_REAL, 0, self) ! always: uninitialized-send
  call MPI_Bcast(numbers, 6, MPI_INTEGER, 0, self) ! always: uninitialized-send
  call MPI_Bcast(table(2, :), 4, MPI_REAL8, 0, self) ! always: uninitialized-send
  call MPI_Bcast(table(1, :), 4, MPI_REAL8, 0, self)
  call MPI_Allreduce(local, got, 5, MPI_REAL8, MPI_SUM, self)
  call MPI_Send(local, 8, MPI_REAL8, MPI_PROC_NULL, 0, self)
  call MPI_Finalize()
end program
