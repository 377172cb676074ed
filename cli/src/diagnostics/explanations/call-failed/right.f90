program right
  use mpi_f08
  implicit none
  type(MPI_File) :: file
  logical :: exists

  call MPI_Init()
  inquire(file='restart.dat', exist=exists)
  if (exists) then
    call MPI_File_open(MPI_COMM_SELF, 'restart.dat', MPI_MODE_RDONLY, MPI_INFO_NULL, file)
    call MPI_File_close(file)
  end if
  call MPI_Finalize()
end program
