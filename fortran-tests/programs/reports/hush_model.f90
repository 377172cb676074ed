! Every name of this program holds the word that the test of --redact searches for.
! Each of 5 steps, on each rank: a row of 6 elements (48 bytes) each way, and two sums of 8 bytes
! through a wrapper. Rank 1 sleeps for 0.1 s before the first sum. At the end come three faults.
module hush_mpi_layer
  use mpi_f08
  implicit none
contains
  subroutine hush_mp_sum(hush_value)
    real(8), intent(inout) :: hush_value
    call MPI_Allreduce(MPI_IN_PLACE, hush_value, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
  end subroutine
end module

program hush_model
  use hush_mpi_layer
  use mpilens
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      integer, value :: microseconds
    end subroutine
  end interface
  real(8) :: hush_grid(4, 6) = 1, hush_energy = 1, hush_mass = 1
  integer :: hush_rank, hush_step, hush_error
  type(MPI_Request) :: hush_request
  type(MPI_File) :: hush_file

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, hush_rank)
  do hush_step = 1, 5
    call mpilens_region_begin("hush_phase")
    call MPI_Sendrecv(hush_grid(2, :), 6, MPI_REAL8, 1 - hush_rank, 7, &
                      hush_grid(4, :), 6, MPI_REAL8, 1 - hush_rank, 7, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    if (hush_rank == 1) call usleep(100000)
    call hush_mp_sum(hush_energy)
    call hush_mp_sum(hush_mass)
    call mpilens_region_end("hush_phase")
  end do

  call mpilens_region_end("hush_never_begun")
  call MPI_File_open(MPI_COMM_SELF, "hush_missing", MPI_MODE_RDONLY, MPI_INFO_NULL, hush_file, hush_error)
  call MPI_Irecv(hush_mass, 1, MPI_REAL8, 0, 99, MPI_COMM_SELF, hush_request)
  call MPI_Finalize()
end program
