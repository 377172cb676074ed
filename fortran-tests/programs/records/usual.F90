! The Fortran twin of usual.c, with array sections among its buffers. Define MPI_F08 or USE_MPI.
program usual
#ifdef MPI_F08
  use mpi_f08
#define HANDLE(kind) type(kind)
#define STATUS_OF(name) type(MPI_Status) :: name, name/**/es(3)
#else
  use mpi
#define HANDLE(kind) integer
#define STATUS_OF(name) integer :: name(MPI_STATUS_SIZE), name/**/es(MPI_STATUS_SIZE, 3)
#endif
  implicit none
  real(8), asynchronous :: sent(256) = 0, received(256) = 0, grid(3, 16) = 0
  HANDLE(MPI_Comm) :: reversed, comm
  HANDLE(MPI_Datatype) :: types(0:2), item, matched
  HANDLE(MPI_Request) :: requests(3)
  HANDLE(MPI_Op) :: operators(0:1)
  STATUS_OF(status)
  integer :: rank, step, n, peer, source, tag, wanted, which, e
  logical :: flag
  real(8) :: start

  call MPI_Init(e)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, e)
  types(0:1) = [MPI_INTEGER, MPI_REAL8]
  operators = [MPI_SUM, MPI_MAX]
  do step = 0, 119
    comm = merge(reversed, MPI_COMM_WORLD, mod(step / 5, 2) == 1)
    call MPI_Type_vector(1 + mod(step, 4), 1, 2, types(mod(step / 2, 2)), types(2), e)
    call MPI_Type_commit(types(2), e)
    call MPI_Comm_rank(comm, peer, e)
    peer = merge(MPI_PROC_NULL, 1 - peer, mod(step, 9) == 8)
    source = merge(MPI_ANY_SOURCE, peer, mod(step, 4) == 1 .and. peer /= MPI_PROC_NULL)
    tag = mod(step, 7)
    wanted = merge(MPI_ANY_TAG, tag, mod(step, 3) == 0)
    n = mod(step * 5, 11)
    item = types(mod(step / 4, 3))
    call exchange
    call sections
    call mishaps
    call MPI_Type_free(types(2), e)
  end do
  call MPI_Finalize(e)

contains

  subroutine exchange
    if (rank == 0) call MPI_Ssend(sent, n, item, peer, tag, comm, e)
    if (rank == 1) call MPI_Recv(received, n + 2, item, source, wanted, comm, MPI_STATUS_IGNORE, e)
    call MPI_Sendrecv(sent, n, item, peer, tag, received, n + 1, item, source, wanted, comm, status, e)

    call MPI_Irecv(received, n + 1, item, source, wanted, comm, requests(1), e)
    call MPI_Test(requests(1), flag, status, e)
    call MPI_Barrier(comm, e)
    call MPI_Isend(sent, n, item, peer, tag, comm, requests(2), e)
    requests(3) = MPI_REQUEST_NULL
    if (mod(step, 4) == 0) call MPI_Waitall(3, requests, statuses, e)
    if (mod(step, 4) == 1) call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, e)
    call MPI_Wait(requests(2), status, e)
    if (mod(step, 4) == 2) call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE, e)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)

    call MPI_Iprobe(source, 99, comm, flag, status, e)
    call MPI_Irecv(received, n, item, MPI_PROC_NULL, wanted, comm, requests(1 + mod(step, 3)), e)
    if (mod(step, 4) > 0) call MPI_Testany(3, requests, which, flag, status, e)
    call MPI_Testall(3, requests, flag, statuses, e)

    call MPI_Bcast(received, n, item, mod(step / 3, 2), comm, e)
    call MPI_Allreduce(sent, received, n, MPI_REAL8, operators(mod(step, 2)), comm, e)
    call MPI_Reduce(sent, received, n, MPI_REAL8, MPI_SUM, mod(step, 2), comm, e)
    call MPI_Allreduce(MPI_IN_PLACE, received, n, types(mod(step, 2)), MPI_SUM, comm, e)
    call MPI_Alltoall(sent, n, item, received, n, item, comm, e)
    call MPI_Alltoall(MPI_IN_PLACE, 0, item, received, n, item, comm, e)
    call MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, matched, e)
    call MPI_Gatherv(sent, n + rank, matched, received, [n, n + 1], [0, n + mod(step, 3)], matched, &
                     mod(step, 2), MPI_COMM_WORLD, e)
    start = MPI_Wtime()
    if (MPI_Wtime() < start .or. MPI_Wtick() > 0.1) error stop 'the clock is wrong'
  end subroutine

  ! Shapes and strides change at one site. Now and then the count exceeds the section.
  subroutine sections
    integer :: stride
    stride = 1 + mod(step, 3)
    if (rank == 1) call MPI_Send(grid(2, 1:n + 1), n + 1, MPI_REAL8, peer, tag, comm, e)
    if (rank == 0) call MPI_Probe(source, wanted, comm, status, e)
    if (rank == 0) call MPI_Recv(received(1:stride * (n + 1):stride), n + 1, MPI_REAL8, source, wanted, comm, status, e)
    call MPI_Bcast(grid(1:stride, 1:4), 4 * stride, MPI_REAL8, 0, comm, e)
    call MPI_Alltoall(grid(1, 1:4), 2, MPI_REAL8, received(1:4 * stride:stride), 2, MPI_REAL8, comm, e)
    call MPI_Send(sent(1:8), n, MPI_REAL8, peer, tag, comm, e)
    call MPI_Recv(received(1:n + 1), n, MPI_REAL8, source, wanted, comm, status, e)
  end subroutine

  subroutine mishaps
    integer :: nobody
    nobody = merge(99, MPI_PROC_NULL, mod(step, 3) == 0)
    call MPI_Send(sent, 1, MPI_INTEGER, nobody, 0, comm, e)
    call MPI_Irecv(received, 1, MPI_INTEGER, nobody, 0, comm, requests(1), e)
    if (e == MPI_SUCCESS) call MPI_Wait(requests(1), status, e)
    call MPI_Sendrecv(sent, 2, MPI_INTEGER, peer, 0, received, 1 + mod(step, 2), MPI_INTEGER, peer, 0, comm, status, e)
    call MPI_Irecv(received, 2, MPI_REAL8, MPI_ANY_SOURCE, 98, comm, requests(1), e)
    call MPI_Irecv(received(1 + mod(step, 4):), 2, MPI_REAL8, MPI_ANY_SOURCE, 98, comm, requests(2), e)
    call MPI_Cancel(requests(1), e)
    call MPI_Cancel(requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  end subroutine
end program
