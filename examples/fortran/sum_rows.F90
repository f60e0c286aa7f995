! Ranks take a dataset's rows in turn, and each prints the sum of its own:
!
!     mpirun -n 4 sum_rows FILE DATASET
program sum_rows
  use, intrinsic :: iso_fortran_env, only: error_unit
  use h5reader
#ifdef USE_MPI
  use mpi
#endif
  implicit none

  character(*), parameter :: options = "backend=collective"//c_null_char
  character(4096) :: path, name
  type(c_ptr) :: reader, file, dataset
  type(h5reader_dataset_info), pointer :: info
  logical :: succeeded
#ifdef USE_MPI
  type(h5reader_build_info), pointer :: build
  integer :: ierror
#endif

  if (command_argument_count() /= 2) then
    write (error_unit, "(a)") "usage: sum_rows FILE DATASET"
    stop 2
  end if
  call get_command_argument(1, path)
  call get_command_argument(2, name)

#ifdef USE_MPI
  ! This program must be built with the library's MPI. With mpi_f08, pass comm%MPI_VAL.
  call MPI_Init(ierror)
  call c_f_pointer(h5reader_build(), build)
  reader = h5reader_create_from_handle(build%mpi_family, int(MPI_COMM_WORLD, c_int64_t), options)
#else
  reader = h5reader_create_from_handle(h5reader_mpi_none, 0_c_int64_t, options)
#endif

  ! A failure passes its message along the chain, so one check serves all three calls.
  file = h5reader_open_file(reader, trim(path)//c_null_char)
  dataset = h5reader_open_dataset(file, trim(name)//c_null_char)
  succeeded = c_associated(dataset)
  if (succeeded) call c_f_pointer(h5reader_describe(dataset), info)
  if (.not. succeeded) then
    write (error_unit, "(a)") h5reader_message()
  else if (info%axis_count == 0) then
    write (error_unit, "(a)") trim(name)//" has no rows"
    succeeded = .false.
  else
    succeeded = print_sum() == h5reader_ok
    if (.not. succeeded) write (error_unit, "(a)") h5reader_message()
  end if

  call h5reader_close_dataset(dataset)
  call h5reader_close_file(file)
  call h5reader_destroy(reader)
#ifdef USE_MPI
  call MPI_Finalize(ierror)
#endif
  if (.not. succeeded) stop 1

contains

  integer(c_int) function print_sum() result(status)
    type(c_ptr) :: rows
    integer(c_int64_t) :: rank, ranks, count
    integer(c_int64_t), pointer :: row_count
    real(c_double), allocatable :: values(:)
    call c_f_pointer(info%shape, row_count)
    rank = h5reader_rank(reader)
    ranks = h5reader_rank_count(reader)
    rows = h5reader_select_strided(rank, row_count, ranks)
    ! A rank whose selection is bad still joins the read, which then fails on all.
    if (h5reader_read_size(dataset, rows, count) /= h5reader_ok) count = 0
    allocate (values(count))
    status = h5reader_read_selection(dataset, rows, h5reader_float64, values, &
                                     count*c_sizeof(0.0_c_double))
    if (status == h5reader_ok) print "('rank ', i0, ': sum ', g0)", rank, sum(values)
    call h5reader_selection_free(rows)
  end function
end program
