! Makes the current case's call on a send buffer s and a receive buffer r, and completes it.
module calls
  use case_state
  implicit none
  private
  public :: perform, err, reported

  ! The first error, and the count or position that the call gave back.
  integer :: err, reported
  integer :: n, m, peer
  type(MPI_Request) :: request
  type(MPI_Status) :: status
  type(MPI_Info), parameter :: info = MPI_INFO_NULL

contains

  subroutine perform(s, r)
    type(*), dimension(..), asynchronous :: s, r
    n = c%sections(send)%count
    m = c%sections(receive)%count
    peer = merge(MPI_PROC_NULL, 1 - me, c%no_peer)
    err = MPI_SUCCESS
    reported = 0
    request = MPI_REQUEST_NULL
    select case (c%family)
    case ('PointToPoint'); call point_to_point(s, r)
    case ('OneSided'); call one_sided(s, r)
    case ('File'); call input_output(s, r)
    case ('Local'); call local(s, r)
    case default
      if (c%in_place(me) == send) call collective(MPI_IN_PLACE, r)
      if (c%in_place(me) == receive) call collective(s, MPI_IN_PLACE)
      if (c%in_place(me) == 0) call collective(s, r)
    end select
  end subroutine

  logical function named(part)
    character(len=*), intent(in) :: part
    named = index(c%routine, part) > 0
  end function

  ! Called before and after a persistent request is made, whose data count only once it starts.
  subroutine toggle_data()
    integer :: side
    ! MPICH's gathers break that rule, with or without sections.
    if (.not. named('_init') .or. named('ather_init')) return
    do side = send, receive
      associate (parent => arenas(guard_bytes(side) + 1:guard_bytes(side) + parent_bytes(side), side))
        parent = not(parent)
      end associate
    end do
  end subroutine

  subroutine complete()
    if (err /= MPI_SUCCESS .or. request == MPI_REQUEST_NULL) return
    if (named('_init')) call MPI_Start(request, err)
    if (err == MPI_SUCCESS) call MPI_Wait(request, status, err)
    if (err == MPI_SUCCESS .and. named('_init')) call MPI_Request_free(request)
  end subroutine

  ! The named call is paired with an Irecv or an Isend.
  subroutine point_to_point(s, r)
    type(*), dimension(..), asynchronous :: s, r
    type(MPI_Request) :: partner
    type(MPI_Message) :: message
    logical :: sends, receives
    sends = named('end')
    receives = named('ecv')
    partner = MPI_REQUEST_NULL
    call toggle_data()
    if (c%routine == 'Send_init') call MPI_Send_init(s, n, item, peer, 0, comm, request, err)
    if (c%routine == 'Recv_init') call MPI_Recv_init(r, m, item, peer, 0, comm, request, err)
    call toggle_data()
    if (err == MPI_SUCCESS .and. .not. receives) call MPI_Irecv(r, m, item, peer, 0, comm, partner, err)
    if (err == MPI_SUCCESS .and. .not. sends) call MPI_Isend(s, n, item, peer, 0, comm, partner, err)
    if (err /= MPI_SUCCESS) return
    if (named('Mrecv') .or. named('mrecv')) call MPI_Mprobe(peer, 0, comm, message, status)
    select case (c%routine)
    case ('Send'); call MPI_Send(s, n, item, peer, 0, comm, err)
    case ('Ssend'); call MPI_Ssend(s, n, item, peer, 0, comm, err)
    case ('Bsend'); call MPI_Bsend(s, n, item, peer, 0, comm, err)
    case ('Isend'); call MPI_Isend(s, n, item, peer, 0, comm, request, err)
    case ('Issend'); call MPI_Issend(s, n, item, peer, 0, comm, request, err)
    case ('Recv'); call MPI_Recv(r, m, item, peer, 0, comm, status, err)
    case ('Mrecv'); call MPI_Mrecv(r, m, item, message, status, err)
    case ('Imrecv'); call MPI_Imrecv(r, m, item, message, request, err)
    case ('Sendrecv'); call MPI_Sendrecv(s, n, item, peer, 0, r, m, item, peer, 0, comm, status, err)
    case ('Sendrecv_replace'); call MPI_Sendrecv_replace(r, m, item, peer, 0, peer, 0, comm, status, err)
    case ('Isendrecv'); call MPI_Isendrecv(s, n, item, peer, 0, r, m, item, peer, 0, comm, request, err)
    end select
    call complete()
    if (err == MPI_SUCCESS .and. .not. receives) call MPI_Wait(partner, status, err)
    if (err == MPI_SUCCESS .and. .not. sends) call MPI_Wait(partner, MPI_STATUS_IGNORE, err)
    ! MPICH leaves the status of an Isendrecv unset.
    if (err == MPI_SUCCESS .and. c%routine /= 'Isendrecv') call MPI_Get_count(status, MPI_BYTE, reported)
  end subroutine

  subroutine collective(s, r)
    type(*), dimension(..), asynchronous :: s, r
    integer, asynchronous :: root, ns(2), ms(2), sd(2), rd(2), sw(2), rw(2)
    integer(MPI_ADDRESS_KIND), asynchronous :: sa(2), ra(2)
    integer(MPI_ADDRESS_KIND) :: lower_bound, extent
    type(MPI_Datatype), asynchronous :: items(2)
    root = c%root
    if (c%between_groups) root = merge(MPI_ROOT, 0, me == c%root)
    call MPI_Type_get_extent(item, lower_bound, extent)
    ns = n
    ms = m
    items = item
    sd = c%sections(send)%displacements
    rd = c%sections(receive)%displacements
    sa = sd*extent
    ra = rd*extent
    sw = int(sa)
    rw = int(ra)
    call toggle_data()
    select case (c%routine)
    case ('Bcast'); call MPI_Bcast(r, m, item, root, comm, err)
    case ('Ibcast'); call MPI_Ibcast(r, m, item, root, comm, request, err)
    case ('Bcast_init'); call MPI_Bcast_init(r, m, item, root, comm, info, request, err)
    case ('Gather'); call MPI_Gather(s, n, item, r, m, item, root, comm, err)
    case ('Igather'); call MPI_Igather(s, n, item, r, m, item, root, comm, request, err)
    case ('Gather_init'); call MPI_Gather_init(s, n, item, r, m, item, root, comm, info, request, err)
    case ('Gatherv'); call MPI_Gatherv(s, n, item, r, ms, rd, item, root, comm, err)
    case ('Igatherv'); call MPI_Igatherv(s, n, item, r, ms, rd, item, root, comm, request, err)
    case ('Gatherv_init'); call MPI_Gatherv_init(s, n, item, r, ms, rd, item, root, comm, info, request, err)
    case ('Scatter'); call MPI_Scatter(s, n, item, r, m, item, root, comm, err)
    case ('Iscatter'); call MPI_Iscatter(s, n, item, r, m, item, root, comm, request, err)
    case ('Scatter_init'); call MPI_Scatter_init(s, n, item, r, m, item, root, comm, info, request, err)
    case ('Scatterv'); call MPI_Scatterv(s, ns, sd, item, r, m, item, root, comm, err)
    case ('Iscatterv'); call MPI_Iscatterv(s, ns, sd, item, r, m, item, root, comm, request, err)
    case ('Scatterv_init'); call MPI_Scatterv_init(s, ns, sd, item, r, m, item, root, comm, info, request, err)
    case ('Allgather'); call MPI_Allgather(s, n, item, r, m, item, comm, err)
    case ('Iallgather'); call MPI_Iallgather(s, n, item, r, m, item, comm, request, err)
    case ('Allgather_init'); call MPI_Allgather_init(s, n, item, r, m, item, comm, info, request, err)
    case ('Allgatherv'); call MPI_Allgatherv(s, n, item, r, ms, rd, item, comm, err)
    case ('Iallgatherv'); call MPI_Iallgatherv(s, n, item, r, ms, rd, item, comm, request, err)
    case ('Allgatherv_init'); call MPI_Allgatherv_init(s, n, item, r, ms, rd, item, comm, info, request, err)
    case ('Alltoall'); call MPI_Alltoall(s, n, item, r, m, item, comm, err)
    case ('Ialltoall'); call MPI_Ialltoall(s, n, item, r, m, item, comm, request, err)
    case ('Alltoall_init'); call MPI_Alltoall_init(s, n, item, r, m, item, comm, info, request, err)
    case ('Alltoallv'); call MPI_Alltoallv(s, ns, sd, item, r, ms, rd, item, comm, err)
    case ('Ialltoallv'); call MPI_Ialltoallv(s, ns, sd, item, r, ms, rd, item, comm, request, err)
    case ('Alltoallv_init'); call MPI_Alltoallv_init(s, ns, sd, item, r, ms, rd, item, comm, info, request, err)
    case ('Alltoallw'); call MPI_Alltoallw(s, ns, sw, items, r, ms, rw, items, comm, err)
    case ('Ialltoallw'); call MPI_Ialltoallw(s, ns, sw, items, r, ms, rw, items, comm, request, err)
    case ('Alltoallw_init'); call MPI_Alltoallw_init(s, ns, sw, items, r, ms, rw, items, comm, info, request, err)
    case ('Reduce'); call MPI_Reduce(s, r, n, item, op, root, comm, err)
    case ('Ireduce'); call MPI_Ireduce(s, r, n, item, op, root, comm, request, err)
    case ('Reduce_init'); call MPI_Reduce_init(s, r, n, item, op, root, comm, info, request, err)
    case ('Allreduce'); call MPI_Allreduce(s, r, n, item, op, comm, err)
    case ('Iallreduce'); call MPI_Iallreduce(s, r, n, item, op, comm, request, err)
    case ('Allreduce_init'); call MPI_Allreduce_init(s, r, n, item, op, comm, info, request, err)
    case ('Scan'); call MPI_Scan(s, r, n, item, op, comm, err)
    case ('Iscan'); call MPI_Iscan(s, r, n, item, op, comm, request, err)
    case ('Scan_init'); call MPI_Scan_init(s, r, n, item, op, comm, info, request, err)
    case ('Exscan'); call MPI_Exscan(s, r, n, item, op, comm, err)
    case ('Iexscan'); call MPI_Iexscan(s, r, n, item, op, comm, request, err)
    case ('Exscan_init'); call MPI_Exscan_init(s, r, n, item, op, comm, info, request, err)
    case ('Reduce_scatter'); call MPI_Reduce_scatter(s, r, ns, item, op, comm, err)
    case ('Ireduce_scatter'); call MPI_Ireduce_scatter(s, r, ns, item, op, comm, request, err)
    case ('Reduce_scatter_init'); call MPI_Reduce_scatter_init(s, r, ns, item, op, comm, info, request, err)
    case ('Reduce_scatter_block'); call MPI_Reduce_scatter_block(s, r, n, item, op, comm, err)
    case ('Ireduce_scatter_block'); call MPI_Ireduce_scatter_block(s, r, n, item, op, comm, request, err)
    case ('Reduce_scatter_block_init'); call MPI_Reduce_scatter_block_init(s, r, n, item, op, comm, info, request, err)
    case ('Neighbor_allgather'); call MPI_Neighbor_allgather(s, n, item, r, m, item, comm, err)
    case ('Ineighbor_allgather'); call MPI_Ineighbor_allgather(s, n, item, r, m, item, comm, request, err)
    case ('Neighbor_allgather_init'); call MPI_Neighbor_allgather_init(s, n, item, r, m, item, comm, info, request, err)
    case ('Neighbor_allgatherv'); call MPI_Neighbor_allgatherv(s, n, item, r, ms, rd, item, comm, err)
    case ('Ineighbor_allgatherv'); call MPI_Ineighbor_allgatherv(s, n, item, r, ms, rd, item, comm, request, err)
    case ('Neighbor_allgatherv_init'); call MPI_Neighbor_allgatherv_init(s, n, item, r, ms, rd, item, comm, info, request, err)
    case ('Neighbor_alltoall'); call MPI_Neighbor_alltoall(s, n, item, r, m, item, comm, err)
    case ('Ineighbor_alltoall'); call MPI_Ineighbor_alltoall(s, n, item, r, m, item, comm, request, err)
    case ('Neighbor_alltoall_init'); call MPI_Neighbor_alltoall_init(s, n, item, r, m, item, comm, info, request, err)
    case ('Neighbor_alltoallv'); call MPI_Neighbor_alltoallv(s, ns, sd, item, r, ms, rd, item, comm, err)
    case ('Ineighbor_alltoallv'); call MPI_Ineighbor_alltoallv(s, ns, sd, item, r, ms, rd, item, comm, request, err)
    case ('Neighbor_alltoallv_init'); call MPI_Neighbor_alltoallv_init(s, ns, sd, item, r, ms, rd, item, comm, info, request, err)
    case ('Neighbor_alltoallw'); call MPI_Neighbor_alltoallw(s, ns, sa, items, r, ms, ra, items, comm, err)
    case ('Ineighbor_alltoallw'); call MPI_Ineighbor_alltoallw(s, ns, sa, items, r, ms, ra, items, comm, request, err)
    case ('Neighbor_alltoallw_init'); call MPI_Neighbor_alltoallw_init(s, ns, sa, items, r, ms, ra, items, comm, info, request, err)
    case default; error stop 'unknown routine'
    end select
    call toggle_data()
    call complete()
  end subroutine

  subroutine one_sided(s, r)
    type(*), dimension(..), asynchronous :: s, r
    integer(MPI_ADDRESS_KIND), parameter :: at = 0
    if (c%passive) then
      call MPI_Barrier(MPI_COMM_WORLD)
      call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - me, 0, win)
    else
      call MPI_Win_fence(0, win)
    end if
    select case (c%routine)
    case ('Put'); call MPI_Put(s, n, item, peer, at, n, item, win, err)
    case ('Rput'); call MPI_Rput(s, n, item, peer, at, n, item, win, request, err)
    case ('Get'); call MPI_Get(r, m, item, peer, at, m, item, win, err)
    case ('Rget'); call MPI_Rget(r, m, item, peer, at, m, item, win, request, err)
    case ('Accumulate'); call MPI_Accumulate(s, n, item, peer, at, n, item, MPI_REPLACE, win, err)
    case ('Raccumulate')
      call MPI_Raccumulate(s, n, item, peer, at, n, item, MPI_REPLACE, win, request, err)
    case ('Get_accumulate')
      call MPI_Get_accumulate(s, n, item, r, m, item, peer, at, n, item, MPI_REPLACE, win, err)
    case ('Rget_accumulate')
      call MPI_Rget_accumulate(s, n, item, r, m, item, peer, at, n, item, MPI_REPLACE, win, request, err)
    end select
    call complete()
    ! The result must be there before the epoch ends.
    if (named('Rget') .and. err == MPI_SUCCESS) reported = sum(int(received))
    if (c%passive) then
      call MPI_Win_unlock(1 - me, win)
      call MPI_Barrier(MPI_COMM_WORLD)
    else
      call MPI_Win_fence(MPI_MODE_NOSUCCEED, win)
    end if
  end subroutine

  subroutine input_output(s, r)
    type(*), dimension(..), asynchronous :: s, r
    integer(MPI_OFFSET_KIND), parameter :: at = 0
    call MPI_File_set_size(file, at, err)
    call MPI_File_write_at(file, at, file_content, c%file_items*item_bytes, MPI_BYTE, status)
    call MPI_File_seek(file, at, MPI_SEEK_SET)
    select case (c%routine)
    case ('File_write'); call MPI_File_write(file, s, n, item, status, err)
    case ('File_write_at_all'); call MPI_File_write_at_all(file, at, s, n, item, status, err)
    case ('File_iwrite_at'); call MPI_File_iwrite_at(file, at, s, n, item, request, err)
    case ('File_iwrite_at_all'); call MPI_File_iwrite_at_all(file, at, s, n, item, request, err)
    case ('File_write_all_begin')
      call MPI_File_write_all_begin(file, s, n, item, err)
      if (err == MPI_SUCCESS) call MPI_File_write_all_end(file, s, status, err)
    case ('File_read_at'); call MPI_File_read_at(file, at, r, m, item, status, err)
    case ('File_read_all'); call MPI_File_read_all(file, r, m, item, status, err)
    case ('File_iread'); call MPI_File_iread(file, r, m, item, request, err)
    case ('File_iread_all'); call MPI_File_iread_all(file, r, m, item, request, err)
    case ('File_read_at_all_begin')
      call MPI_File_read_at_all_begin(file, at, r, m, item, err)
      if (err == MPI_SUCCESS) call MPI_File_read_at_all_end(file, r, status, err)
    end select
    call complete()
    if (err == MPI_SUCCESS) call MPI_Get_count(status, MPI_BYTE, reported)
    call MPI_File_read_at(file, at, file_content, n*item_bytes, MPI_BYTE, status)
  end subroutine

  subroutine local(s, r)
    type(*), dimension(..), asynchronous :: s, r
    select case (c%routine)
    case ('Pack'); call MPI_Pack(s, n, item, r, n*item_bytes, reported, comm, err)
    case ('Unpack'); call MPI_Unpack(s, n*item_bytes, reported, r, n, item, comm, err)
    case ('Reduce_local'); call MPI_Reduce_local(s, r, n, item, op, err)
    end select
  end subroutine
end module
