! Special addresses, on two ranks. Rank 1 sends to rank 0.
program sentinels
#include "binding.inc"
  integer, volatile :: values(8), blocks(4)
  integer :: rank, i, e
  integer(MPI_ADDRESS_KIND) :: address(1)
  HANDLE(MPI_Datatype) :: absolute
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Comm) :: world

  call MPI_Init(e)
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank, e)
  values = [(10*rank + i, i=0, 7)]

  call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, world, e)
  blocks = 0
  blocks(2*rank + 1) = rank + 1
  call MPI_Allgather(MPI_IN_PLACE, 99, MPI_INTEGER, blocks, 2, MPI_INTEGER, world, e)

  call MPI_Get_address(values(3), address(1), e)
  call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, e)
  call MPI_Type_commit(absolute, e)
  if (rank == 1) then
    call MPI_Send(MPI_BOTTOM, 1, absolute, 0, 5, world, e)
    do i = 6, 7
      call MPI_Send(values(i + 1), 1, MPI_INTEGER, 0, i, world, e)
    end do
  else
    call MPI_Recv(values(3), 4, MPI_INTEGER, MPI_ANY_SOURCE, 5, world, MPI_STATUS_IGNORE, e)
    call MPI_Irecv(values(7), 2, MPI_INTEGER, 1, MPI_ANY_TAG, world, requests(1), e)
    call MPI_Irecv(blocks(1), 2, MPI_INTEGER, 1, MPI_ANY_TAG, world, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    print '(*(i0,:,1x))', values, blocks
  end if
  call MPI_Type_free(absolute, e)
  call MPI_Finalize(e)
end program
