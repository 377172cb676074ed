! Calls that move a section with gaps, where each rank only sends it or only receives it.
program one_way
  use mpi_f08
  implicit none
  integer :: rank, a(4, 6), b(4, 6), up, down
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  a = rank
  up = merge(1, MPI_PROC_NULL, rank == 0)
  down = merge(0, MPI_PROC_NULL, rank == 1)
  call MPI_Bcast(a(1, :), 6, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call MPI_Sendrecv(a(2, :), 6, MPI_INTEGER, up, 0, b(3, :), 6, MPI_INTEGER, down, 0, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Send(a(4, :), 6, MPI_INTEGER, up, 1, MPI_COMM_WORLD)
  call MPI_Recv(b(:, 1:2), 6, MPI_INTEGER, down, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
