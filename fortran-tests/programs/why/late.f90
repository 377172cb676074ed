! Rank 0 has a procedure more to run in each step.
module work
  implicit none
  real(8), volatile :: sink = 0
contains
  subroutine extra_work()
    real :: start, now
    integer :: i
    call cpu_time(start)
    do
      do i = 1, 20000
        sink = sink + sin(real(i, 8))
      end do
      call cpu_time(now)
      if (now - start > 0.02) exit
    end do
  end subroutine
end module

program late
  use mpi_f08
  use work
  implicit none
  integer :: rank, step
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do step = 1, 20
    if (rank == 0) call extra_work()
    call MPI_Barrier(MPI_COMM_WORLD)
  end do
  call MPI_Finalize()
end program
