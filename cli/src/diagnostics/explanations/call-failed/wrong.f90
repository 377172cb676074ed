program wrong
  use mpi_f08
  implicit none
  type(MPI_File) :: file

  call MPI_Init()
  call MPI_File_open(MPI_COMM_SELF, 'restart.dat', MPI_MODE_RDONLY, MPI_INFO_NULL, file)
  call MPI_Finalize()
end program
