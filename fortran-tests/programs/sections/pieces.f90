! Packs rows into a buffer with gaps and unpacks them again, twice. At each line, only the position
! tells one call from the next. Prints whether all arrived, and whether the gaps were left alone.
program pieces
  use mpi_f08
  implicit none
  integer :: rows(3, 8), copy(3, 8), packed(2, 24), round, row, position, i

  call MPI_Init()
  do round = 1, 2
    rows = reshape([(100*round + i, i = 1, 24)], shape(rows))
    copy = 0
    packed = -1
    position = 0
    do row = 1, 3
      call MPI_Pack(rows(row, :), 8, MPI_INTEGER, packed(1, :), 96, position, MPI_COMM_SELF)
    end do
    position = 0
    do row = 1, 3
      call MPI_Unpack(packed(1, :), 96, position, copy(row, :), 8, MPI_INTEGER, MPI_COMM_SELF)
    end do
    print '(2l1)', all(copy == rows), all(packed(2, :) == -1)
  end do
  call MPI_Finalize()
end program
