program wrong
  use mpi_f08
  implicit none
  real :: a(2000) = 1
  integer :: i

  call MPI_Init()
  do i = 1, 2000
    call MPI_Bcast(a(i), 1, MPI_REAL, 0, MPI_COMM_WORLD)
  end do
  call MPI_Finalize()
end program
