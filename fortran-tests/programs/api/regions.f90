! The same regions and calls as regions.c.
program regions
  use mpi_f08
  use mpilens
  implicit none
  character(20) :: padded = "step"
  double precision :: value = 1
  integer :: step

  call MPI_Init()
  call mpilens_region_begin("solve")
  call MPI_Barrier(MPI_COMM_WORLD)
  do step = 1, 4
    call mpilens_region_begin(padded)
    call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    call MPI_Pcontrol(5)
    call MPI_Bcast(value, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD)
    call MPI_Pcontrol(-5)
    call mpilens_region_end("step")
  end do
  call mpilens_region_end("solve")
  print "(i0)", nint(value)
  call MPI_Finalize()
end program
