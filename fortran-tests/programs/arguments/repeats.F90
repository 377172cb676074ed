! As repeats.c. Here every argument is an address, which stays the same while its value changes.
program repeats
#include "binding.inc"
  integer :: rank, me, to, source, step, items, e
  integer :: count = 1, width = 1, root = 0, counts(0:2) = 1, starts(3) = [0, 5, 10]
  integer, volatile :: from(99) = 0, into(99)
  logical :: is_reversed = .false., is_silent = .false.
  HANDLE(MPI_Datatype) :: datatype
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(2)

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
  call MPI_Type_contiguous(width, MPI_INTEGER, datatype, e)
  call MPI_Type_commit(datatype, e)

  do step = 1, 72
    select case (mod(step, 18))
    case (3); count = mod(count, 4) + 1
    case (6); root = mod(root + 1, 3)
    case (9); is_silent = .not. is_silent
    case (12); counts(root) = counts(root) + 1
    case (15)
      width = mod(width, 3) + 1
      call MPI_Type_free(datatype, e)
      call MPI_Type_contiguous(width, MPI_INTEGER, datatype, e)
      call MPI_Type_commit(datatype, e)
    case (0)
      is_reversed = .not. is_reversed
      call MPI_Comm_free(comm, e)
      call MPI_Comm_split(MPI_COMM_WORLD, 0, merge(-rank, rank, is_reversed), comm, e)
    end select
    me = merge(2 - rank, rank, is_reversed)
    to = merge(MPI_PROC_NULL, mod(me + 1, 3), is_silent)
    source = merge(MPI_PROC_NULL, MPI_ANY_SOURCE, is_silent)
    items = count*width
    call MPI_Irecv(into, 9, datatype, source, 0, comm, requests(1), e)
    call MPI_Isend(from, count, datatype, to, 0, comm, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    if (.not. is_silent) call moved('MPI_Isend', merge(2 - to, to, is_reversed), items, 0)
    if (.not. is_silent) call moved('MPI_Irecv', -1, 0, items)

    call MPI_Bcast(from, count, datatype, root, comm, e)
    call moved('MPI_Bcast', -1, merge(items, 0, me == root), merge(0, items, me == root))
    call MPI_Allgatherv(from, counts(me), datatype, into, counts, starts, datatype, comm, e)
    call moved('MPI_Allgatherv', -1, counts(me)*width, sum(counts)*width)
  end do
  call MPI_Finalize(e)
contains
  subroutine moved(name, peer, sent, received)
    character(*) :: name
    integer :: peer, sent, received
    write (10 + rank, '(a,3(1x,i0))') name, peer, 4*sent, 4*received
  end subroutine
end program
