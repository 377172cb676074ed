! Halo receives into sections. Rows interleave, and only the last shares a corner. One rank.
program halo_corners
  use mpi_f08
  implicit none
  real, asynchronous :: u(0:5, 0:5)
  type(MPI_Request) :: requests(5)
  integer :: i

  call MPI_Init()
  call MPI_Irecv(u(0, 1:4), 4, MPI_REAL, 0, 0, MPI_COMM_SELF, requests(1))
  call MPI_Irecv(u(5, 4:1:-1), 4, MPI_REAL, 0, 0, MPI_COMM_SELF, requests(2))
  call MPI_Irecv(u(:, 0), 6, MPI_REAL, 0, 0, MPI_COMM_SELF, requests(3))
  call MPI_Irecv(u(1:4, 5), 4, MPI_REAL, 0, 0, MPI_COMM_SELF, requests(4))
  call MPI_Irecv(u(4, 2:5), 4, MPI_REAL, 0, 0, MPI_COMM_SELF, requests(5)) ! set B: overlapping-receives
  do i = 1, 5
    call MPI_Send([1.0, 2.0, 3.0, 4.0], 4, MPI_REAL, 0, 0, MPI_COMM_SELF)
  end do
  call MPI_Waitall(5, requests, MPI_STATUSES_IGNORE)
  call MPI_Finalize()
end program
