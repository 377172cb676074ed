! Handles made in one language and used in the other, on two ranks. See handed_over.c.
program handed_over
  use mpi_f08
  implicit none
  interface
    subroutine make_in_c(comm, datatype, values, request) bind(c)
      integer :: comm, datatype, values(*), request
    end subroutine
    subroutine finish_in_c(request) bind(c)
      integer :: request
    end subroutine
  end interface
  integer, asynchronous :: first(9), second(9), data(6) = 1
  integer :: rank
  type(MPI_Comm) :: reversed
  type(MPI_Datatype) :: triple
  type(MPI_Request) :: from_c, from_fortran

  call MPI_Init()
  call make_in_c(reversed%MPI_VAL, triple%MPI_VAL, first, from_c%MPI_VAL)
  call MPI_Comm_rank(reversed, rank)
  call MPI_Irecv(second, 3, triple, MPI_ANY_SOURCE, 2, reversed, from_fortran)
  call MPI_Send(data, 1, triple, 1 - rank, 1, reversed)
  call MPI_Send(data, 2, triple, 1 - rank, 2, reversed)
  call MPI_Wait(from_c, MPI_STATUS_IGNORE)
  call finish_in_c(from_fortran%MPI_VAL)
  call MPI_Type_free(triple)
  call MPI_Comm_free(reversed)
  call MPI_Finalize()
end program
