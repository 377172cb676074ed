! Prints what the test interface says of a strided send and a contiguous receive. One rank.
program buffers
  use mpi_f08
  use mpilens
  implicit none
  double precision :: u(10, 6) = 0, row(6)
  type(mpilens_counts) :: counts

  call MPI_Init()
  call mpilens_reset()
  call MPI_Sendrecv(u(3, 1:6), 6, MPI_DOUBLE_PRECISION, 0, 0, row, 6, MPI_DOUBLE_PRECISION, 0, 0, &
                    MPI_COMM_SELF, MPI_STATUS_IGNORE)
  counts = mpilens_get_counts("MPI_Sendrecv  ")
  print "(*(g0))", counts%bytes_sent, " bytes, ", counts%strided_buffers, " strided"
  call show(MPILENS_SENT)
  call show(MPILENS_RECEIVED)
  call MPI_Finalize()

contains

  subroutine show(direction)
    integer, intent(in) :: direction
    type(mpilens_buffer) :: b
    if (mpilens_last_buffer(direction, b)) then
      print "(*(g0))", "rank ", b%rank, ": ", b%extents(1), " of ", b%element_bytes, &
        " bytes, stride ", b%byte_strides(1), ", contiguous ", b%contiguous
    else
      print "(a)", "no descriptor"
    end if
  end subroutine
end program
