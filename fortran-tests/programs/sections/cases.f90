! Runs the cases in the file "cases" on 2 ranks. Each call is made on contiguous copies and then on
! the sections, in the region pcontrol-NUMBER, and must leave the same bytes everywhere.
! Each rank notes its progress in the file "verdicts-RANK": "NUMBER copies", "NUMBER sections", and
! at last "NUMBER right", "wrong" or "error".
program cases
  use, intrinsic :: iso_c_binding
  use case_state
  use calls
  use cutting
  implicit none

  interface
    subroutine setitimer(clock, times, old) bind(C)
      import
      integer(c_int), value :: clock
      integer(c_long) :: times(4), old(4)
    end subroutine
  end interface

  type outcome
    integer :: reported
    integer(int8), allocatable :: bytes(:)
  end type

  integer(int8), allocatable :: noise(:, :), attached(:)
  type(MPI_Comm) :: all, line, graph, groups
  type(MPI_Op) :: mixing
  type(outcome) :: expected, got
  integer :: input, output, io
  logical :: is_spoilt

  call start()
  do
    read (input, *, iostat=io) c
    if (io /= 0) exit
    call die_if_it_hangs()
    call say('copies')
    call prepare()
    call fill()
    call perform_on_copies()
    if (err /= MPI_SUCCESS) error stop 'the call fails on contiguous copies'
    expected = observed()
    call fill()
    call say('sections')
    ! Else a crash could catch the other rank at its copies.
    call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Pcontrol(c%number)
    call perform_on_sections()
    call MPI_Pcontrol(-c%number)
    got = observed()
    if (err /= MPI_SUCCESS) then
      call say('error')
    else
      call say(merge('right', 'wrong', is_same(got, expected)))
    end if
    is_spoilt = err /= MPI_SUCCESS .or. is_empty_collective()
    ! A Fortran layer refuses a section before any message. Joining in now spares the other rank a hang.
    if (c%family == 'Collective' .and. any(err == [MPI_ERR_INTERN, MPI_ERR_ARG])) call perform_on_copies()
    call MPI_Allreduce(MPI_IN_PLACE, is_spoilt, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD)
    if (is_spoilt) call make_communicators()
  end do
  call MPI_File_close(file)
  call MPI_Win_free(win)
  call MPI_Finalize()

contains

  subroutine start()
    real(real64), allocatable :: reals(:)
    real, allocatable :: fractions(:)
    integer :: seed_size, i
    character :: digit
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, me)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call make_communicators()
    call MPI_Op_create(mix, .true., mixing)
    allocate (attached(8*target_bytes))
    call MPI_Buffer_attach(attached, size(attached))
    call MPI_Win_create(window_memory, int(target_bytes, MPI_ADDRESS_KIND), 1, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
    digit = achar(iachar('0') + me)
    call MPI_File_open(MPI_COMM_SELF, 'data-'//digit, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
    open (newunit=input, file='cases', action='read')
    open (newunit=output, file='verdicts-'//digit, position='append')

    call random_seed(size=seed_size)
    call random_seed(put=[(i + 100*me, i=1, seed_size)])
    allocate (noise(2*arena_bytes, 2), reals(arena_bytes/4), fractions(2*arena_bytes))
    call random_number(fractions)
    call random_number(reals)
    noise(:, 1) = int(fractions*255 - 127, int8)
    noise(:, 2) = transfer(reals, noise(:, 2))
  end subroutine

  ! A failed call may leave messages behind, so its communicator is not used again.
  subroutine make_communicators()
    call MPI_Comm_dup(MPI_COMM_WORLD, all)
    call MPI_Cart_create(all, 1, [2], [.false.], .false., line)
    call MPI_Dist_graph_create_adjacent(all, 2, [0, 1], [1, 1], 2, [0, 1], [1, 1], MPI_INFO_NULL, .false., graph)
    call MPI_Intercomm_create(MPI_COMM_SELF, 0, all, 1 - me, 1, groups)
    call MPI_Comm_set_errhandler(line, MPI_ERRORS_RETURN)
    call MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN)
    call MPI_Comm_set_errhandler(groups, MPI_ERRORS_RETURN)
  end subroutine

  subroutine prepare()
    call choose_datatype()
    comm = all
    if (index(c%routine, 'eighbor') > 0) comm = merge(line, graph, c%no_peer)
    if (c%between_groups) comm = groups
    op = merge(MPI_BXOR, MPI_SUM, item == MPI_BYTE)
    if (c%user_operation) op = mixing
  end subroutine

  integer function used(side)
    integer, intent(in) :: side
    used = 2*guard_bytes(side) + parent_bytes(side)
  end function

  subroutine fill()
    integer :: kind
    kind = merge(2, 1, holds_reals())
    arenas(:used(send), send) = noise(:used(send), kind)
    arenas(:used(receive), receive) = noise(arena_bytes + 1:arena_bytes + used(receive), kind)
    if (c%family == 'OneSided') window_memory = noise(2*arena_bytes - target_bytes + 1:, kind)
    if (c%family == 'File') file_content = noise(2*arena_bytes - target_bytes + 1:, kind)
  end subroutine

  type(outcome) function observed()
    observed = outcome(reported, [arenas(:used(send), send), arenas(:used(receive), receive)])
    if (c%family == 'OneSided') observed%bytes = [observed%bytes, window_memory]
    if (c%family == 'File') observed%bytes = [observed%bytes, file_content]
    if (err == MPI_SUCCESS .and. is_empty_collective()) observed%bytes = [observed%bytes, next_call()]
  end function

  logical function is_empty_collective()
    is_empty_collective = c%family == 'Collective' .and. c%sections(send)%count == 0
  end function

  ! What the same routine then does with one item. A stray message would spoil it.
  function next_call()
    integer(int8) :: next_call(256)
    type(generated_case) :: empty
    empty = c
    c%sections%count = 1
    c%sections(send)%displacements = [0, 1]
    c%sections(receive)%displacements = [0, 1]
    next_call = noise(257:512, 2)
    call perform(noise(:256, 2), next_call)
    c = empty
  end function

  logical function is_same(a, b)
    type(outcome), intent(in) :: a, b
    is_same = a%reported == b%reported .and. .not. any(a%bytes /= b%bytes)
  end function

  subroutine say(verdict)
    character(len=*), intent(in) :: verdict
    write (output, '(i0,1x,a)') c%number, verdict
    flush (output)
  end subroutine

  ! A rank that hangs spins, so a limit on processor time finds it on a loaded machine too.
  subroutine die_if_it_hangs()
    integer(c_int), parameter :: itimer_prof = 2
    integer(c_long) :: old(4)
    call setitimer(itimer_prof, [integer(c_long) :: 0, 0, 0, 400000], old)
  end subroutine
end program
