! Error codes, strings and callbacks, through mpi_f08 if F08 is defined and else through `use mpi`.
! It prints what it sees. The callbacks make MPI calls of their own.
#ifdef F08
#define BINDING mpi_f08
#define HANDLE(kind) type(kind)
#else
#define BINDING mpi
#define HANDLE(kind) integer
#endif

module callbacks
  use BINDING
  implicit none
  integer :: errors_handled = 0
contains
  subroutine count_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code, class, ierror
    errors_handled = errors_handled + 1
    call MPI_Error_class(code, class, ierror)
  end subroutine

  subroutine copy_doubled(comm, key, extra, old, new, copied, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror, members
    integer(MPI_ADDRESS_KIND) :: extra, old, new
    logical :: copied
    call MPI_Comm_size(MPI_COMM_WORLD, members, ierror)
    new = 2 * old + extra
    copied = .true.
  end subroutine

  subroutine print_deleted(comm, key, attribute, extra, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror, rank
    integer(MPI_ADDRESS_KIND) :: attribute, extra
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    print '(a, i0)', 'deleted ', attribute
  end subroutine

  subroutine multiply(from, into, length, datatype)
#ifdef F08
    use iso_c_binding, only: c_ptr, c_f_pointer
    type(c_ptr), value :: from, into
    integer, pointer :: factors(:), products(:)
#else
    integer :: from(*), into(*)
#endif
    HANDLE(MPI_Datatype) :: datatype
    integer :: length, bytes, ierror
    call MPI_Type_size(MPI_INTEGER, bytes, ierror)
#ifdef F08
    call c_f_pointer(from, factors, [length])
    call c_f_pointer(into, products, [length])
    products = products * factors
#else
    into(:length) = into(:length) * from(:length)
#endif
  end subroutine
end module

program arguments
  use callbacks
  implicit none
  integer :: ierror

  call MPI_Init(ierror)
  call error_codes
  call strings
  call attributes
  call reduction
  call MPI_Finalize(ierror)

contains
  subroutine error_codes
    HANDLE(MPI_Errhandler) :: handler
    integer :: numbers(4), class, ignored
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
    ierror = -77
    call MPI_Send(numbers, 4, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierror)
    print '(a, i0)', 'success gives ', ierror
    ierror = -77
    call MPI_Send(numbers, 4, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, ierror)
    call MPI_Error_class(ierror, class, ignored)
    print '(a, l1)', 'bad rank ', class == MPI_ERR_RANK
    call MPI_Send(numbers, 4, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD, ierror)
    call MPI_Error_class(ierror, class, ignored)
    print '(a, l1)', 'bad type ', class == MPI_ERR_TYPE

    call MPI_Comm_create_errhandler(count_error, handler, ierror)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, ierror)
#ifdef F08
    call MPI_Send(numbers, 0, MPI_INTEGER, 99, 0, MPI_COMM_WORLD)
#else
    call MPI_Send(numbers, 0, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, ignored)
#endif
    print '(a, i0)', 'errors handled ', errors_handled
  end subroutine

  subroutine strings
    character(*), parameter :: text = 'data.binary-and-more'
    character(MPI_MAX_OBJECT_NAME) :: name
    character(12) :: found
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Info) :: info
    integer :: length
    logical :: exists
    call MPI_File_open(MPI_COMM_SELF, text(1:8), MPI_MODE_CREATE + MPI_MODE_WRONLY, &
                       MPI_INFO_NULL, file, ierror)
    call MPI_File_close(file, ierror)
    inquire (file='data.bin', exist=exists)
    print '(a, l1)', 'file made ', exists

    call MPI_Comm_set_name(MPI_COMM_WORLD, text(6:11), ierror)
    call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, ierror)
    print '(2a)', 'named ', trim(name)

    found = ''
    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, text(1:4), text(13:15), ierror)
    call MPI_Info_get(info, 'data', 8, found(1:8), exists, ierror)
    print '(2a)', 'info ', trim(found)
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine attributes
    HANDLE(MPI_Comm) :: copy
    integer :: key
    call MPI_Comm_create_keyval(copy_doubled, print_deleted, key, 1_MPI_ADDRESS_KIND, ierror)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, 20_MPI_ADDRESS_KIND, ierror)
    call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
    call MPI_Comm_free(copy, ierror)
    ! The original is deleted inside MPI_Finalize.
  end subroutine

  subroutine reduction
    HANDLE(MPI_Op) :: op
    integer :: factors(2), products(2)
    factors = [2, 3]
    products = [5, 7]
    call MPI_Op_create(multiply, .true., op, ierror)
    call MPI_Reduce_local(factors, products, 2, MPI_INTEGER, op, ierror)
    print '(a, 2(1x, i0))', 'products', products
    call MPI_Op_free(op, ierror)
  end subroutine
end program
