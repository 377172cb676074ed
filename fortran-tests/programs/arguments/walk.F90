! A few lines exchange messages whose arguments come from pools of 1 to 700 sets, in turn and at
! random. Each of two ranks writes down its routine, rank, peer, tag and bytes for every message.
program walk
#include "binding.inc"
  integer, parameter :: most = 8, pools(5) = [1, 6, 31, 40, 700]
  integer :: rank, pool, step, way, sets(most), batch, at, width = 2, e
  integer :: peer, world_peer, tag, count, bytes
  integer(8) :: seed = 1
  integer, volatile :: from(16) = 0, into(32, most)
  logical :: in_turn
  HANDLE(MPI_Datatype) :: wide, datatype
  HANDLE(MPI_Comm) :: reversed, comm
  HANDLE(MPI_Request) :: requests(2 * most)

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, 1 - rank, reversed, e)
  call MPI_Type_contiguous(width, MPI_INTEGER, wide, e)
  call MPI_Type_commit(wide, e)
  do pool = 1, size(pools)
    do step = 0, 199
      in_turn = step < 150
      batch = merge(6, 1 + random(most), in_turn)
      do at = 1, batch
        sets(at) = merge(mod(6 * step + at, pools(pool)), random(pools(pool)), in_turn)
      end do
      if (step == 170) call change_type()
      way = mod(step / 10, 7)
      if (way < 5) call exchange()
      if (way >= 5) call exchange_blocking()
    end do
  end do
  call MPI_Type_free(wide, e)
  call MPI_Finalize(e)

contains

  integer function random(limit)
    integer :: limit
    seed = mod(seed * 48271, 2147483647_8)
    random = int(mod(seed, int(limit, 8)))
  end function

  subroutine change_type()
    width = mod(width, 4) + 1
    call MPI_Type_free(wide, e)
    call MPI_Type_contiguous(width, MPI_INTEGER, wide, e)
    call MPI_Type_commit(wide, e)
  end subroutine

  subroutine choose(set)
    integer :: set
    world_peer = merge(rank, 1 - rank, mod(set, 5) == 1)
    peer = world_peer
    comm = MPI_COMM_WORLD
    if (mod(set, 3) == 1) comm = reversed
    if (mod(set, 3) == 1) peer = 1 - world_peer
    datatype = MPI_INTEGER
    if (mod(set, 7) > 3) datatype = wide
    tag = set / 4
    count = 1 + mod(set, 4)
    bytes = 4 * count * merge(width, 1, mod(set, 7) > 3)
  end subroutine

  subroutine note(name)
    character(*) :: name
    write (10 + rank, '(a, 4(1x, i0))') name, rank, world_peer, tag, bytes
  end subroutine

  ! Messages arrive in order, so one with any tag is still the one that is meant.
  integer function wanted_tag()
    wanted_tag = merge(MPI_ANY_TAG, tag, mod(sets(at), 2) == 1)
  end function

  subroutine exchange_blocking()
    do at = 1, batch
      call choose(sets(at))
      if (way == 5) then
        call MPI_Isend(from, count, datatype, peer, tag, comm, requests(1), e)
        call MPI_Recv(into, 8, datatype, peer, wanted_tag(), comm, MPI_STATUS_IGNORE, e)
        call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
      else
        call MPI_Sendrecv(from, count, datatype, peer, tag, into, 8, datatype, peer, wanted_tag(), &
                          comm, MPI_STATUS_IGNORE, e)
      end if
      call note(trim(merge('MPI_Isend   ', 'MPI_Sendrecv', way == 5)))
      call note(trim(merge('MPI_Recv    ', 'MPI_Sendrecv', way == 5)))
    end do
  end subroutine

  subroutine exchange()
    integer :: which, total
    logical :: done
    do at = 1, batch
      call choose(sets(at))
      call MPI_Irecv(into(1, at), 8, datatype, peer, wanted_tag(), comm, requests(at), e)
      call note('MPI_Irecv')
    end do
    total = merge(batch, 2 * batch, way == 0)
    do at = 1, batch
      call choose(sets(at))
      if (way == 0) then
        call MPI_Send(from, count, datatype, peer, tag, comm, e)
        call note('MPI_Send')
      else
        call MPI_Isend(from, count, datatype, peer, tag, comm, requests(batch + at), e)
        call note('MPI_Isend')
      end if
    end do
    done = .false.
    do at = total, 1, -1
      if (way == 0) call MPI_Wait(requests(at), MPI_STATUS_IGNORE, e)
      if (way == 1) call MPI_Waitany(total, requests, which, MPI_STATUS_IGNORE, e)
      do while (way == 2 .and. .not. done)
        call MPI_Test(requests(at), done, MPI_STATUS_IGNORE, e)
      end do
      done = .false.
    end do
    do while (way == 3 .and. .not. done)
      call MPI_Testall(total, requests, done, MPI_STATUSES_IGNORE, e)
    end do
    if (way == 4) call MPI_Waitall(total, requests, MPI_STATUSES_IGNORE, e)
  end subroutine
end program
