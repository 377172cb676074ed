! Handles that pile up, handles that are kept, and handles that are freed late. One rank.
! A comment `always: NAME` marks each line that has a warning.
program leaks
  use mpi_f08
  implicit none
  type(MPI_Comm) :: node, work
  type(MPI_Datatype) :: row, late(500), kept(60)
  type(MPI_Group) :: world, none
  type(MPI_Info) :: info
  integer :: step

  call MPI_Init()
  do step = 1, 150
    call MPI_Comm_split(MPI_COMM_WORLD, 0, 0, node) ! always: handle-leak
    call MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, node)
    call MPI_Comm_dup(MPI_COMM_WORLD, work)
    call MPI_Comm_free(work)
    call MPI_Type_contiguous(step, MPI_REAL, row) ! always: handle-leak
    call MPI_Type_create_f90_real(6, 30, row)
    call MPI_Comm_group(MPI_COMM_WORLD, world) ! always: handle-leak
    call MPI_Comm_group(MPI_COMM_WORLD, world)
    call MPI_Group_difference(world, world, none)
    call MPI_Group_free(world)
    call MPI_Info_create(info) ! always: handle-leak
  end do
  do step = 1, size(kept)
    call MPI_Type_dup(MPI_REAL, kept(step))
  end do
  do step = 1, size(late)
    call MPI_Type_vector(step, 1, 2, MPI_REAL, late(step))
  end do
  do step = 1, size(late)
    call MPI_Type_free(late(step))
  end do
  call MPI_Finalize()
end program
