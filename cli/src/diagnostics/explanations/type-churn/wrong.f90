program wrong
  use mpi_f08
  implicit none
  real :: a(4, 100) = 1
  type(MPI_Datatype) :: row
  integer :: step

  call MPI_Init()
  do step = 1, 100
    call MPI_Type_vector(100, 1, 4, MPI_REAL, row)
    call MPI_Type_commit(row)
    call MPI_Bcast(a, 1, row, 0, MPI_COMM_WORLD)
    call MPI_Type_free(row)
  end do
  call MPI_Finalize()
end program
