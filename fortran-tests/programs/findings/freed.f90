! Buffers that end before their requests, where the text of the call shows nothing. One rank.
program freed
  use mpi
  implicit none
  real :: a(2, 600) = 1
  real, allocatable :: vast(:, :), kept(:)
  integer :: request, ierror, step
  logical :: done

  call MPI_Init(ierror)
  allocate (vast(2, 100000), source=1.0)
  call send(a(1, 1:4))
  call finish()
  call send(a(1, :))
  call finish()
  call send_local()
  call finish()

  ! Nothing arrives, so the library never touches this memory, which is no longer mapped.
  call receive(vast(1, :))
  call MPI_Cancel(request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)

  do step = 1, 4
    call MPI_Pcontrol(mod(step, 2))
    allocate (kept(4 + 148*step), source=1.0)
    call MPI_Isend(kept, size(kept), MPI_REAL, 0, 0, MPI_COMM_SELF, request, ierror)
    call finish()
    deallocate (kept)
  end do

  ! The poll that completes the request has been made many times before.
  allocate (kept(4), source=1.0)
  request = MPI_REQUEST_NULL
  do step = 1, 200
    if (step == 200) call MPI_Isend(kept, 4, MPI_REAL, 0, 0, MPI_COMM_SELF, request, ierror)
    call MPI_Test(request, done, MPI_STATUS_IGNORE, ierror)
  end do
  if (done) deallocate (kept)
  call finish()
  call MPI_Finalize(ierror)
contains
  subroutine send(x)
    real :: x(:)
    call MPI_Isend(x, size(x), MPI_REAL, 0, 0, MPI_COMM_SELF, request, ierror) ! always: temporary-in-nonblocking
  end subroutine

  subroutine receive(x)
    real :: x(:)
    call MPI_Irecv(x, size(x), MPI_REAL, 0, 0, MPI_COMM_SELF, request, ierror) ! always: temporary-in-nonblocking
  end subroutine

  subroutine send_local()
    real :: local(500)
    local = 1
    call MPI_Isend(local, 4, MPI_REAL, 0, 0, MPI_COMM_SELF, request, ierror) ! always: temporary-in-nonblocking
  end subroutine

  subroutine finish()
    call MPI_Recv(a, 1200, MPI_REAL, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  end subroutine
end program
