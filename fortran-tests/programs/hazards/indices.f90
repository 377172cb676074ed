! Finishes persistent receives, whose handles never change, by their indices. One rank.
program indices
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(3)
  integer, asynchronous :: inbox(100, 3)
  integer :: sent(100) = 1, way, tag, poll, index, found, several(3)
  logical :: flag

  call MPI_Init()
  call MPI_Recv_init(inbox(:, 1), 100, MPI_INTEGER, 0, 1, MPI_COMM_SELF, requests(1))
  call MPI_Recv_init(inbox(:, 2), 100, MPI_INTEGER, 0, 2, MPI_COMM_SELF, requests(2))
  call MPI_Recv_init(inbox(:, 3), 100, MPI_INTEGER, 0, 3, MPI_COMM_SELF, requests(3))
  do way = 1, 4
    call MPI_Startall(3, requests)
    do tag = 1, 3
      ! These find nothing. Open MPI 6 then leaves the last flag and index in place.
      do poll = 1, 200
        call MPI_Testany(3, requests, index, flag, MPI_STATUS_IGNORE)
      end do
      call MPI_Send(sent, 10**(tag - 1), MPI_INTEGER, 0, tag, MPI_COMM_SELF)
      select case (way)
      case (1, 2)
        index = -1
        do while (index < 0)
          call MPI_Testany(3, requests, index, flag, MPI_STATUS_IGNORE)
        end do
      case (3)
        call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE)
      case (4)
        call MPI_Waitsome(3, requests, found, several, MPI_STATUSES_IGNORE)
      end select
    end do
  end do
  call MPI_Finalize()
end program
