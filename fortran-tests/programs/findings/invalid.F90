! Two ranks. Each marked call has an invalid argument, which is named with the message's value.
program invalid
#if defined(F08)
  use mpi_f08
#define HANDLE(kind) type(kind)
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
#ifndef F08
#define HANDLE(kind) integer
#endif
  integer :: a(4) = 0, b(4), counts(2) = [1, -4], places(2) = [0, 1], me, pass, e
  HANDLE(MPI_Datatype) :: pair
  HANDLE(MPI_Comm) :: part

  call MPI_Init(e)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, e)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, e)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
  call MPI_Comm_dup(MPI_COMM_WORLD, part, e)
  do pass = 1, 4
    call MPI_Bcast(a, 1, MPI_INTEGER, pass / 4 * 2, MPI_COMM_WORLD, e) ! invalid: root 2
    call MPI_Bcast(a, 3 - pass, MPI_INTEGER, 0, MPI_COMM_WORLD, e) ! invalid: count -1
    if (pass == 4) call MPI_Comm_free(part, e)
    call MPI_Comm_size(part, b(1), e) ! invalid: comm MPI_COMM_NULL
  end do
  call MPI_Send(a, 1, MPI_INTEGER, me, -7, MPI_COMM_WORLD, e) ! invalid: tag -7
  call MPI_Allreduce(a, b, 1, MPI_REAL, MPI_BOR, MPI_COMM_WORLD, e) ! invalid: op MPI_REAL
  call MPI_Type_indexed(2, counts, places, MPI_INTEGER, pair, e) ! invalid: array_of_blocklengths element 2
  call MPI_Type_contiguous(2, MPI_INTEGER, pair, e)
  call MPI_Bcast(a, 1, pair, 0, MPI_COMM_WORLD, e) ! invalid: datatype uncommitted
  call MPI_Type_commit(pair, e)
  call MPI_Bcast(a, 1, pair, 0, MPI_COMM_WORLD, e)
  call MPI_Type_free(pair, e)
  call MPI_Gather(a, 1, MPI_INTEGER, b, 1 - 9 * me, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
  call MPI_Finalize(e)
end program
