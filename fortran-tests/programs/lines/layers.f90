! Thin wrappers beside routines of the application that also call MPI. One rank.
module parallel
  use mpi
  implicit none
  private
  public :: global_sum, synchronize, swap_edges, update_halo
contains
  subroutine global_sum(x)
    real :: x
    call mp_reduce(x) ! inside global_sum
  end subroutine

  subroutine mp_reduce(x)
    real :: x
    integer :: ierror
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, ierror)
    if (ierror /= 0) stop 1
  end subroutine

  subroutine synchronize()
    integer :: ierror
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    if (ierror /= 0) stop 2
  end subroutine

  subroutine swap_edges(u)
    real :: u(4)
    integer :: request, ierror
    call MPI_Irecv(u(1), 1, MPI_REAL, 0, 0, MPI_COMM_WORLD, request, ierror)
    call MPI_Send(u(3), 1, MPI_REAL, 0, 0, MPI_COMM_WORLD, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  end subroutine

  subroutine update_halo(u)
    real :: u(4)
    integer :: ierror
    call MPI_Sendrecv_replace(u, 1, MPI_REAL, 0, 0, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
  end subroutine
end module

program layers
  use mpi
  use parallel
  implicit none
  real :: u(4) = 1, v(4)
  integer :: ierror

  call MPI_Init(ierror)
  call solve() ! calls solve
  call synchronize() ! first barrier
  call swap_edges(u)
  call update_halo(u)
  call synchronize() ! second barrier
  call swap_edges(u)
  call update_halo(u)
  call MPI_Bcast(u, 4, MPI_REAL, 0, MPI_COMM_WORLD, ierror); call MPI_Bcast(v, 2, MPI_REAL, 0, MPI_COMM_WORLD, ierror)
  call MPI_Finalize(ierror)
contains
  subroutine solve()
    call global_sum(u(1)) ! sums in solve
  end subroutine
end program
