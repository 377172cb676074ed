! Prints the number of ranks, and then the library's version.
program identify
  use mpi_f08
  implicit none
  character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
  integer :: ranks, me, length
  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Get_library_version(version, length)
  if (me == 0) print '(a,i0,1x,a)', 'identify ', ranks, version(:length)
  call MPI_Finalize()
end program
