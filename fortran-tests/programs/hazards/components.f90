! Structures that are sent through their first component, and true excesses. One rank.
program components
  use mpi_f08
  implicit none
  type, bind(C) :: particle
    real(8) :: x(3)
    integer :: id
  end type
  integer(MPI_ADDRESS_KIND), parameter :: zero = 0, id = 24, step = 32
  type(particle) :: p(8) = particle([1, 2, 3], 7)
  type(MPI_Datatype) :: whole, five, triple, position, positions, every

  call MPI_Init()
  call MPI_Type_create_struct(2, [3, 1], [zero, id], [MPI_REAL8, MPI_INTEGER], whole)
  call MPI_Type_contiguous(5, whole, five)
  call MPI_Type_contiguous(3, MPI_REAL8, triple)
  call MPI_Type_create_resized(triple, zero, step, position)
  call MPI_Type_create_hvector(8, 3, step, MPI_REAL8, positions)
  call MPI_Type_vector(8, 3, 4, MPI_REAL8, every)
  call MPI_Type_commit(whole); call MPI_Type_commit(five); call MPI_Type_commit(triple)
  call MPI_Type_commit(position); call MPI_Type_commit(positions); call MPI_Type_commit(every)

  call MPI_Bcast(p(1)%x, 1, whole, 0, MPI_COMM_SELF)
  call MPI_Bcast(p(1)%x, 8, whole, 0, MPI_COMM_SELF)
  call MPI_Bcast(p(1)%x, 1, five, 0, MPI_COMM_SELF)
  call MPI_Bcast(p(1)%x, 8, position, 0, MPI_COMM_SELF)
  call MPI_Bcast(p(1)%x, 1, positions, 0, MPI_COMM_SELF)
  call MPI_Bcast(p(1)%x, 1, every, 0, MPI_COMM_SELF)

  call MPI_Bcast(p(1:4), 5, whole, 0, MPI_COMM_SELF) ! first excess
  call MPI_Bcast(p(1:4), 1, five, 0, MPI_COMM_SELF)
  call MPI_Bcast(p(1:4), 1, positions, 0, MPI_COMM_SELF)
  call MPI_Bcast(p(1)%x, 2, triple, 0, MPI_COMM_SELF)
  call MPI_Finalize()
end program
