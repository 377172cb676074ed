program right
  use mpi_f08
  implicit none
  real, pointer :: a(:) => null()
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  allocate(a(4))
  a(1) = 1
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Finalize()
end program
