program right
  use mpi_f08
  implicit none
  integer :: provided, me

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided)
  if (provided < MPI_THREAD_MULTIPLE) call MPI_Abort(MPI_COMM_WORLD, 1)
  !$omp parallel num_threads(2) private(me)
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  !$omp end parallel
  call MPI_Finalize()
end program
