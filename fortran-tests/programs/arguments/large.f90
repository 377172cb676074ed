! Counts of five gibibytes through mpi_f08, on one rank, which need not touch the data.
program large
  use mpi_f08
  implicit none
  integer(MPI_COUNT_KIND), parameter :: bytes = 5_8*1024**3
  integer(1), allocatable :: buffer(:)

  call MPI_Init()
  allocate (buffer(bytes))
  call MPI_Bcast(buffer, bytes, MPI_INTEGER1, 0, MPI_COMM_SELF)
  call MPI_Allgatherv(MPI_IN_PLACE, 0_8, MPI_BYTE, buffer, [bytes], [0_8], MPI_INTEGER1, MPI_COMM_SELF)
  call MPI_Finalize()
end program
