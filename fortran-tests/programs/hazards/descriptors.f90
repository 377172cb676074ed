! Legal buffers whose descriptors are odd: bounds that start below 1, an array that only the root
! allocates, and empty sections. Two ranks.
program descriptors
  use mpi_f08
  implicit none
  integer, allocatable :: shifted(:), gathered(:)
  integer :: rank, i, grid(4, 4)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)

  allocate (shifted(-2:5))
  shifted = [(i * (1 - rank), i=-2, 5)]
  call MPI_Bcast(shifted, 8, MPI_INTEGER, 0, MPI_COMM_WORLD)
  print '(a, 3(1x, i0))', 'bounds and sum', lbound(shifted), ubound(shifted), sum(shifted)

  ! Leaves bounds that are too small behind. With the stack's own junk, MPICH 5 fails at random.
  allocate (gathered(-7:-7))
  deallocate (gathered)
  if (rank == 0) allocate (gathered(4))
  call MPI_Gather(shifted(4:5), 2, MPI_INTEGER, gathered, 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
  if (rank == 0) print '(a, 4(1x, i0))', 'gathered', gathered
  if (rank == 1) print '(a, l1)', 'allocated ', allocated(gathered)

  grid = 7
  call MPI_Sendrecv(shifted(3:2), 0, MPI_INTEGER, 1 - rank, 0, grid(2, 4:1), 0, MPI_INTEGER, &
                    1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  print '(a, i0)', 'untouched ', count(grid == 7)
  call MPI_Finalize()
end program
