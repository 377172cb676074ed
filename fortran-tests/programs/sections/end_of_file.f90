! Reads a file of 14 integers into a row, 6 at a time, with the same arguments. The third read is
! short. Prints whether each read gave the right data.
program end_of_file
  use mpi_f08
  implicit none
  integer :: a(4, 6), turn, left, i
  logical :: is_right(3)
  type(MPI_File) :: file
  type(MPI_Status) :: status

  call MPI_Init()
  call MPI_File_open(MPI_COMM_WORLD, 'numbers', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
  call MPI_File_set_view(file, 8_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'native', MPI_INFO_NULL)
  call MPI_File_write_at(file, 0_MPI_OFFSET_KIND, [(i, i=1, 14)], 14, MPI_INTEGER, status)
  do turn = 1, 3
    a = -1
    call MPI_File_read_all(file, a(2, :), 6, MPI_INTEGER, status)
    left = min(6, 20 - 6*turn)
    is_right(turn) = all(a(2, :) == [(merge(6*turn - 6 + i, -1, i <= left), i=1, 6)])
  end do
  print '(3l1)', is_right
  call MPI_File_close(file)
  call MPI_Finalize()
end program
