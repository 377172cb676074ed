program right
  use mpi_f08
  implicit none
  integer :: value = 1, ranks, ierror

  call MPI_Init()
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Bcast(value, 1, MPI_INTEGER, ranks - 1, MPI_COMM_WORLD, ierror)
  call MPI_Finalize()
end program
