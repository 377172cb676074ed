! Arrays of requests, indices, counts and statuses, and the sentinels. For two ranks and
! -fdefault-integer-8. WHOLE is a datatype of 8-byte integers.
subroutine exchange() bind(C)
  implicit none
  include 'mpif.h'
  integer :: ierror, rank, other, i, finished, count
  integer :: requests(8), indices(8), statuses(MPI_STATUS_SIZE, 8), status(MPI_STATUS_SIZE)
  integer, volatile :: sent(10), inbox(10, 4), gathered(5)

  ierror = -1
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  if (ierror /= 0) error stop 'ierror was not set'
  other = 1 - rank
  sent = 7

  call post()
  call MPI_Waitall(8, requests, MPI_STATUSES_IGNORE, ierror)
  call post()
  call MPI_Waitall(8, requests, statuses, ierror)
  if (any(statuses(MPI_TAG, 1:4) /= [1, 2, 3, 4])) error stop 'wrong tags'
  call post()
  finished = 0
  do while (finished < 8)
    call MPI_Waitsome(8, requests, count, indices, MPI_STATUSES_IGNORE, ierror)
    finished = finished + count
  end do

  do i = 1, 3
    call MPI_Isend(sent(1), 5, MPI_INTEGER8, other, 9, MPI_COMM_WORLD, requests(1), ierror)
    if (i < 3) then
      call MPI_Recv(inbox(1, 1), 10, WHOLE, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    else
      call MPI_Recv(inbox(1, 1), 10, WHOLE, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, status, ierror)
    end if
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, ierror)
  end do

  gathered = rank + 1
  call MPI_Allgatherv(MPI_IN_PLACE, 99, WHOLE, gathered, [2, 3], [0, 2], WHOLE, MPI_COMM_WORLD, ierror)
  print '(5i2)', gathered
contains
  ! Messages of 1 to 4 integers, each with room for 10.
  subroutine post()
    do i = 1, 4
      call MPI_Irecv(inbox(1, i), 10, WHOLE, other, MPI_ANY_TAG, MPI_COMM_WORLD, requests(i), ierror)
      call MPI_Isend(sent(1), i, WHOLE, other, i, MPI_COMM_WORLD, requests(4 + i), ierror)
    end do
  end subroutine
end subroutine

subroutine start() bind(C)
  integer :: ierror
  call MPI_Init(ierror)
end subroutine
