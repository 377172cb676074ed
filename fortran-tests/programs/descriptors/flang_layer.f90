! One routine of an mpi_f08 library as flang would build it. Like MPICH's, it hands its descriptors
! on to C.
subroutine MPI_Allreduce_f08ts(sendbuf, recvbuf, count, datatype, op, comm, ierror)
  implicit none
  ! flang 19 cannot yet compile a procedure with assumed-rank dummies.
  real(8) :: sendbuf(:), recvbuf(:)
  integer :: count, datatype, op, comm, ierror
  interface
    integer function reduce(sendbuf, recvbuf, count, datatype, op, comm) bind(C)
      type(*), dimension(..) :: sendbuf, recvbuf
      integer, value :: count, datatype, op, comm
    end function
  end interface
  ierror = reduce(sendbuf, recvbuf, count, datatype, op, comm)
end subroutine
