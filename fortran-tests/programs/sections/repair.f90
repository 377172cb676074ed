! The lives of repaired calls, on 2 ranks. Run with the name of a scenario; it stops with a message
! at the first wrong result. a(1:4:2, :) is a section that MPICH gets wrong in every call.
program repair
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  implicit none
  type(MPI_Comm), parameter :: world = MPI_COMM_WORLD
  integer, asynchronous :: a(4, 6), b(4, 6), flat(24)
  integer :: start(4, 6), want(4, 6), me, peer, i
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: status
  character(len=32) :: scenario

  call MPI_Init()
  call MPI_Comm_rank(world, me)
  peer = 1 - me
  start = reshape([(i, i=1, 24)], [4, 6])
  call get_command_argument(1, scenario)
  select case (scenario)
  case ('lives')
    call completions()
    call persistent()
    call short_cancelled_and_truncated()
    call freed()
    call interleaved()
    call windows()
    call partitioned()
    call large_count()
  case ('partitions'); call partitioned()
  case ('memory'); call memory()
  case ('short'); call short_receive(2)
  case ('cancelled'); call cancelled_receive()
  case ('longer'); call short_receive(3)
  case default; error stop 'unknown scenario'
  end select
  call MPI_Finalize()

contains

  subroutine reset()
    a = 0
    b = start
    want = 0
    want(1:4:2, :) = start(1:4:2, :)
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine completions()
    integer :: way, which, finished, indices(2)
    logical :: done
    do way = 1, 7
      call reset()
      call MPI_Irecv(a(1:4:2, :), 12, MPI_INTEGER, peer, 0, world, requests(1))
      call MPI_Send(b(1:4:2, :), 12, MPI_INTEGER, peer, 0, world)
      requests(2) = MPI_REQUEST_NULL
      done = .false.
      do while (.not. done .and. requests(1) /= MPI_REQUEST_NULL)
        select case (way)
        case (1); call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE)
        case (2); call MPI_Waitsome(2, requests, finished, indices, MPI_STATUSES_IGNORE)
        case (3); call MPI_Test(requests(1), done, status)
        case (4); call MPI_Testall(2, requests, done, MPI_STATUSES_IGNORE)
        case (5); call MPI_Testany(2, requests, which, done, status)
        case (6); call MPI_Testsome(2, requests, finished, indices, MPI_STATUSES_IGNORE)
        case (7); call MPI_Request_get_status(requests(1), done, status)
        end select
      end do
      call expect(all(a == want), 'completion')
      ! The data are the program's now, although the request may be open still.
      a = -1
      call MPI_Wait(requests(1), status)
      call expect(all(a == -1), 'second completion')
    end do
  end subroutine

  subroutine persistent()
    integer :: trip
    call reset()
    call MPI_Recv_init(a(1:4:2, :), 12, MPI_INTEGER, peer, 0, world, requests(1))
    call MPI_Send_init(b(1:4:2, :), 12, MPI_INTEGER, peer, 0, world, requests(2))
    do trip = 1, 3
      b = trip*start
      call MPI_Startall(2, requests)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      call expect(all(a == trip*want), 'persistent')
    end do
    a = -1
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))
    call expect(all(a == -1), 'inactive request')
  end subroutine

  ! MPICH places the first two elements rightly.
  subroutine short_receive(count)
    integer, intent(in) :: count
    call reset()
    flat = 7
    call MPI_Irecv(a(1:4:2, :), 12, MPI_INTEGER, peer, 0, world, requests(1))
    call MPI_Send(flat, count, MPI_INTEGER, peer, 0, world)
    call MPI_Wait(requests(1), status)
  end subroutine

  subroutine cancelled_receive()
    logical :: cancelled
    a = start
    call MPI_Irecv(a(1:4:2, :), 12, MPI_INTEGER, peer, 99, world, requests(1))
    call MPI_Cancel(requests(1))
    call MPI_Wait(requests(1), status)
    call MPI_Test_cancelled(status, cancelled)
    call expect(cancelled .and. all(a == start), 'cancelled receive')
  end subroutine

  subroutine short_cancelled_and_truncated()
    integer :: count, err, class
    call short_receive(3)
    call MPI_Get_count(status, MPI_INTEGER, count)
    call expect(count == 3 .and. sum(a) == 21 .and. a(1, 2) == 7, 'short receive')
    call cancelled_receive()

    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
    call MPI_Sendrecv(flat, 13, MPI_INTEGER, peer, 0, a(1:4:2, :), 12, MPI_INTEGER, peer, 0, world, status, err)
    call MPI_Error_class(err, class)
    call expect(class == MPI_ERR_TRUNCATE .and. all(a(2:4:2, :) == start(2:4:2, :)), 'truncation')
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL)
  end subroutine

  ! The send is too large to leave at once. A later message shows that both have arrived.
  subroutine freed()
    integer, allocatable, asynchronous :: from(:, :), into(:, :)
    allocate (from(4, 50000), into(4, 50000))
    from = reshape([(i, i=1, size(from))], shape(from))
    into = 0
    call MPI_Isend(from(1:4:2, :), size(from)/2, MPI_INTEGER, peer, 0, world, requests(1))
    call MPI_Request_free(requests(1))
    call expect(requests(1) == MPI_REQUEST_NULL, 'freed handle')
    call MPI_Barrier(world)
    call MPI_Recv(into(1:4:2, :), size(into)/2, MPI_INTEGER, peer, 0, world, status)
    call expect(all(into(1:4:2, :) == from(1:4:2, :)), 'freed send')

    call reset()
    call MPI_Irecv(a(1:4:2, :), 12, MPI_INTEGER, peer, 1, world, requests(1))
    call MPI_Request_free(requests(1))
    call MPI_Barrier(world)
    call MPI_Ssend(b(1:4:2, :), 12, MPI_INTEGER, peer, 1, world)
    call MPI_Sendrecv(flat(1), 1, MPI_INTEGER, peer, 2, flat(2), 1, MPI_INTEGER, peer, 2, world, status)
    call expect(all(a == want), 'freed receive')
  end subroutine

  ! Each receive's gaps are the other's data.
  subroutine interleaved()
    type(MPI_Datatype) :: halves(2)
    integer :: half
    call reset()
    do half = 1, 2
      call MPI_Type_create_indexed_block(3, 1, [0, 2, 4] + half - 1, MPI_INTEGER, halves(half))
      call MPI_Type_commit(halves(half))
      call MPI_Irecv(a(2, :), 1, halves(half), peer, half, world, requests(half))
    end do
    flat(:6) = [1, 3, 5, 2, 4, 6]
    call MPI_Send(flat(1:3), 3, MPI_INTEGER, peer, 1, world)
    call MPI_Send(flat(4:6), 3, MPI_INTEGER, peer, 2, world)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call expect(all(a(2, :) == [1, 2, 3, 4, 5, 6]) .and. sum(a) == 21, 'interleaved')
  end subroutine

  subroutine windows()
    integer(MPI_ADDRESS_KIND), parameter :: at = 0
    type(MPI_Win) :: win
    type(MPI_Group) :: everyone
    integer :: way
    ! MPICH 4 misplaces a window that does not start at a multiple of 16 bytes.
    integer, allocatable, asynchronous :: exposed(:)
    exposed = [start(1:4:2, :)]
    call MPI_Win_create(exposed, 48_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, world, win)
    call MPI_Win_lock_all(0, win)
    do way = 1, 5
      call reset()
      call MPI_Get(a(1:4:2, :), 12, MPI_INTEGER, peer, at, 12, MPI_INTEGER, win)
      ! Another target's flush completes nothing here.
      call MPI_Win_flush(me, win)
      select case (way)
      case (1); call MPI_Win_flush(peer, win)
      case (2); call MPI_Win_flush_local(peer, win)
      case (3); call MPI_Win_flush_all(win)
      case (4); call MPI_Win_flush_local_all(win)
      case (5); call MPI_Win_unlock_all(win)
      end select
      call expect(all(a == want), 'passive target')
    end do
    call MPI_Barrier(world)
    call reset()
    call MPI_Comm_group(world, everyone)
    call MPI_Win_post(everyone, 0, win)
    call MPI_Win_start(everyone, 0, win)
    call MPI_Get(a(1:4:2, :), 12, MPI_INTEGER, peer, at, 12, MPI_INTEGER, win)
    call MPI_Win_complete(win)
    call expect(all(a == want), 'active target')
    call MPI_Win_wait(win)
    call MPI_Win_free(win)
  end subroutine

  ! Each partition is filled only just before it is declared ready.
  subroutine partitioned()
    integer(MPI_COUNT_KIND), parameter :: count = 4
    logical :: arrived
    call reset()
    b = 0
    call MPI_Precv_init(a(1:4:2, :), 3, count, MPI_INTEGER, peer, 0, world, MPI_INFO_NULL, requests(1))
    call MPI_Psend_init(b(1:4:2, :), 3, count, MPI_INTEGER, peer, 0, world, MPI_INFO_NULL, requests(2))
    call MPI_Startall(2, requests)
    b(:, 5:6) = start(:, 5:6)
    call MPI_Pready(2, requests(2))
    b(:, 1:4) = start(:, 1:4)
    call MPI_Pready_range(0, 1, requests(2))
    arrived = .false.
    do while (.not. arrived)
      call MPI_Parrived(requests(1), 1, arrived)
    end do
    call expect(all(a(:, 3:4) == want(:, 3:4)), 'arrived partition')
    a(:, 3:4) = -1
    want(:, 3:4) = -1
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call expect(all(a == want), 'partitioned')
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))
  end subroutine

  subroutine large_count()
    call reset()
    call MPI_Allreduce(b(1:4:2, :), a(1:4:2, :), 12_MPI_COUNT_KIND, MPI_INTEGER, MPI_SUM, world)
    call expect(all(a == 2*want), 'large count')
  end subroutine

  ! Every way for a request to end, with copies that would add up to 300 MB.
  subroutine memory()
    integer, allocatable, asynchronous :: from(:, :), into(:, :)
    integer :: trip, n, before
    allocate (from(4, 2**16), into(4, 2**16), source=1)
    n = size(from)/2
    before = 0
    do trip = 1, 100
      if (trip == 10) before = resident_kib()
      call MPI_Irecv(into(1:4:2, :), n, MPI_INTEGER, peer, 99, world, requests(1))
      call MPI_Cancel(requests(1))
      call MPI_Wait(requests(1), status)
      call MPI_Irecv(into(1:4:2, :), n, MPI_INTEGER, peer, 99, world, requests(1))
      call MPI_Cancel(requests(1))
      call MPI_Request_free(requests(1))
      call MPI_Isend(from(1:4:2, :), n, MPI_INTEGER, peer, 0, world, requests(1))
      call MPI_Request_free(requests(1))
      call MPI_Recv_init(into(1:4:2, :), n, MPI_INTEGER, peer, 0, world, requests(1))
      call MPI_Start(requests(1))
      call MPI_Wait(requests(1), status)
      call MPI_Request_free(requests(1))
      call MPI_Iallreduce(from(1:4:2, :), into(1:4:2, :), n, MPI_INTEGER, MPI_SUM, world, requests(1))
      call MPI_Wait(requests(1), status)
    end do
    call expect(resident_kib() - before < 16000, 'copies outlive their requests')
  end subroutine

  integer function resident_kib()
    integer :: unit, total
    open (newunit=unit, file='/proc/self/statm', action='read')
    read (unit, *) total, resident_kib
    close (unit)
    resident_kib = 4*resident_kib
  end function
end program
