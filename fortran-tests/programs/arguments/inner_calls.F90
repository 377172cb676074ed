! Calls that a library serves with further MPI calls of its own, on two ranks.
program inner_calls
#include "binding.inc"
  integer :: rank, i, e, from(2), into(2), row(12)
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Comm) :: world

  call MPI_Init(e)
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank, e)
  from = rank
  do i = 1, 7
    call MPI_Alltoall(from, 1, MPI_INTEGER, into, 1, MPI_INTEGER, world, e)
  end do

  row = [(i, i=1, 12)]
  if (rank == 1) call MPI_Send(row(::3), 4, MPI_INTEGER, 0, 0, world, e)
  if (rank == 0) call MPI_Recv(row(2::3), 4, MPI_INTEGER, 1, 0, world, MPI_STATUS_IGNORE, e)

  call MPI_File_open(world, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, e)
  call MPI_File_write_at_all(file, 48_MPI_OFFSET_KIND*rank, row, 12, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_close(file, e)
  if (rank == 0) print '(*(i0,:,1x))', into, row
  call MPI_Finalize(e)
end program
