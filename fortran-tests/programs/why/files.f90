! Each rank writes 1,000 integers to one file twice, and reads 10 back.
program files
  use mpi
  implicit none
  integer :: file, rank, ierror, pass, numbers(1000) = 0
  integer(MPI_OFFSET_KIND) :: offset
  character(40) :: name = 'résultat <1>.dat'
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  offset = 4000 * rank
  do pass = 1, 2
    call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, ierror)
    call MPI_File_write_at_all(file, offset, numbers, 1000, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    if (pass == 2) call MPI_File_read_at(file, offset, numbers, 10, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_close(file, ierror)
  end do
  call MPI_Finalize(ierror)
end program
