! Sums u(2, 5:1:-2) over one rank, through flang_layer.f90.
program caller
  implicit none
  interface
    subroutine MPI_Allreduce_f08ts(sendbuf, recvbuf, count, datatype, op, comm, ierror)
      real(8) :: sendbuf(:), recvbuf(:)
      integer :: count, datatype, op, comm, ierror
    end subroutine
    subroutine start(constants) bind(C)
      integer :: constants(3)
    end subroutine
    subroutine finish() bind(C)
    end subroutine
  end interface
  real(8) :: u(4, 5), total(3)
  integer :: constants(3), ierror, i

  u = reshape([(i, i=1, 20)], [4, 5])
  call start(constants)
  call MPI_Allreduce_f08ts(u(2, 5:1:-2), total, 3, constants(1), constants(2), constants(3), ierror)
  print '(i0,3i3)', ierror, nint(total)
  call finish()
end program
