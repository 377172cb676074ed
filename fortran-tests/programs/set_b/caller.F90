! Calls layer.c on two ranks, by the names SENDRECV and ALLGATHER.
program caller
  use mpi
  implicit none
  interface
    subroutine SENDRECV(from, sendcount, sendtype, to, sendtag, into, recvcount, recvtype, &
                        source, recvtag, comm, status, ierror)
      type(*) :: from(..), into(..)
      integer :: sendcount, sendtype, to, sendtag, recvcount, recvtype, source, recvtag, comm
      integer :: status(*)
      integer, optional :: ierror
    end subroutine
    subroutine ALLGATHER(from, sendcount, sendtype, into, recvcount, recvtype, comm, ierror)
      type(*) :: from(..), into(..)
      integer :: sendcount, sendtype, recvcount, recvtype, comm
      integer, optional :: ierror
    end subroutine
  end interface
  real(8) :: grid(5, 4)
  integer :: rank, e, blocks(6)

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  grid = rank
  call SENDRECV(grid(2, 1:3), 3, MPI_REAL8, 1 - rank, 0, grid(1:4, 4), 4, MPI_REAL8, &
                MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  blocks = rank
  call ALLGATHER(MPI_IN_PLACE, 99, MPI_INTEGER, blocks, 3, MPI_INTEGER, MPI_COMM_WORLD, e)
  if (rank == 0) print '(*(i0,:,1x))', int(grid(:, 4)), blocks
  call MPI_Finalize(e)
end program
