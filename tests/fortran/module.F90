! Every procedure of the module, each called more than once: gfortran has passed arguments rightly
! in a first call, and wrongly in the second. check_module.py writes the files.
#define CHECK(condition) call check(condition, __LINE__)

module checks
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use h5reader
  implicit none

  type(h5reader_reader) :: reader
  type(h5reader_file) :: file
  integer :: whole(6, 5, 7), rank, ranks, stat
  character(400) :: message

contains

  subroutine check(condition, line)
    logical, intent(in) :: condition
    integer, intent(in) :: line
    if (.not. condition) then
      print "('line ', i0, ' failed; the last message is: ', a)", line, trim(message)
      error stop
    end if
  end subroutine

  logical function failed(expected, text)
    integer, intent(in) :: expected
    character(*), intent(in) :: text
    failed = stat == expected .and. index(message, text) > 0
  end function

  subroutine check_all(options, comm)
    character(*), intent(in) :: options
    type(*), intent(in), optional :: comm(..)
    character(40) :: path
    integer :: i, j, k
    whole = reshape([(((i + 10*j + 100*k, i=1, 6), j=1, 5), k=1, 7)], shape(whole))
    path = "sample file.h5"
    call h5reader_create(reader, comm, options)
    rank = h5reader_rank(reader)
    ranks = h5reader_rank_count(reader)
    call h5reader_open(file, reader, path)
    call types_and_ranks_share_one_read()
    call sections_are_filled_in_place()
    call strings_and_attributes()
    call selections_count_from_one()
    call batches_and_started_reads()
    call blocks_fill_their_ghost_cells(comm)
    call views_are_local()
    call parts_are_joined()
    call one_ranks_mistake_is_seen_by_all()
    call h5reader_close(file)
    call h5reader_close(file)
    call h5reader_close(reader)
  end subroutine

  subroutine types_and_ranks_share_one_read()
    type(h5reader_dataset) :: u
    integer(int8) :: bytes(100)
    integer(int16) :: flat(210)
    integer(int32) :: one
    integer(int64) :: seven(1, 6, 1, 5, 7, 1, 1)
    real(real32) :: singles(6, 5, 7)
    real(real64) :: plane(6, 5), masses(2)
    complex(real64) :: waves(3)
    call h5reader_open(u, file, "fields/u")
    CHECK(all(h5reader_shape(u) == [6, 5, 7]))
    call h5reader_read(file, "ids", bytes)
    CHECK(bytes(1) == 1 .and. bytes(100) == 100)
    call h5reader_read(u, flat)
    CHECK(all(flat == pack(whole, .true.)))
    call h5reader_read(u, one, start=[2, 3, 4])
    CHECK(one == 432)
    call h5reader_read(u, seven)
    CHECK(all(seven(1, :, 1, :, :, 1, 1) == whole))
    call h5reader_read(u, singles, stat=stat)
    CHECK(stat == h5reader_ok .and. all(nint(singles) == whole))
    call h5reader_read(u, plane, start=[1_int64, 1_int64, int(rank + 1, int64)])
    CHECK(all(nint(plane) == whole(:, :, rank + 1)))
    call h5reader_read(file, "waves", waves(3:1:-1))
    CHECK(all(nint(waves%re) == [0, 3, 1]) .and. all(nint(waves%im) == [5, -4, 2]))
    call h5reader_close(u)
    call h5reader_open(u, file, "records", field="mass")
    call h5reader_read(u, masses)
    CHECK(all(nint(2*masses) == [1, 3]))
    call h5reader_close(u)
    CHECK(size(h5reader_shape(u)) == 0)
  end subroutine

  subroutine sections_are_filled_in_place()
    real(real64) :: u(-1:8, -1:7, -1:9)
    integer :: state(3, 6, 5, 7)
    u = -1
    call h5reader_read(file, "fields/u", u(1:6, 1:5, 1:7))
    CHECK(all(nint(u(1:6, 1:5, 1:7)) == whole) .and. count(u < 0) == size(u) - size(whole))
    u = -1
    call h5reader_read(file, "fields/u", u(8:2:-3, 0, 1:2), start=[4, 2, 7])
    CHECK(all(nint(u(8:2:-3, 0, 1:2)) == whole(4:6, 2:3, 7)) .and. count(u > 0) == 6)
    state = 0
    call h5reader_read(file, "fields/v", state(2, :, :, :))
    CHECK(all(state(2, :, :, :) == -whole) .and. all(state(1:3:2, :, :, :) == 0))
    call h5reader_read(file, "fields/v", state(1, 3:2, :, :), start=[9, 1, 1])
  end subroutine

  subroutine strings_and_attributes()
    type(h5reader_dataset) :: attribute
    character(8) :: unit, names(2, 3)
    character(8), allocatable :: members(:)
    character(2), allocatable :: too_short(:)
    real(real32) :: origin(3)
    integer :: step
    names = "kept"
    call h5reader_read(file, "names", names(:, 1:3:2))
    CHECK(all(names(:, 1) == ["one", "two"]) .and. all(names(:, 2) == "kept"))
    CHECK(names(1, 3) == "three" .and. names(2, 3) == "")
    call h5reader_read_attribute(file, "fields/u", "unit", unit)
    call h5reader_read_attribute(file, "fields/u", "origin   ", origin)
    call h5reader_read_attribute(file, "/", "step", step)
    CHECK(unit == "m/s" .and. all(nint(2*origin) == [1, 3, 5]) .and. step == 12)
    call h5reader_open(attribute, file, "fields/u", attribute="origin")
    CHECK(all(h5reader_shape(attribute) == [3]))
    call h5reader_close(attribute)
    call h5reader_list(file, "fields", members)
    CHECK(all(members == ["u", "v"]))
    call h5reader_list_attributes(file, "fields/u", members)
    CHECK(size(members) == 2 .and. members(2) == "unit")
    CHECK(h5reader_exists(file, "fields"))
    CHECK(.not. h5reader_exists(file, "fields/w", stat))
    call h5reader_list(file, "/", too_short, stat, message)
    CHECK(failed(h5reader_error_conversion, "'fields' has 6 characters"))
    call h5reader_read_attribute(file, "fields/u", "unit", unit(:2), stat, message)
    CHECK(failed(h5reader_error_conversion, "holds 2"))
    call h5reader_read_attribute(file, "/", "step", origin, stat, message)
    CHECK(failed(h5reader_error_buffer, "the array has (3)"))
  end subroutine

  subroutine selections_count_from_one()
    type(h5reader_selection) :: s, axes(2)
    integer :: got(4), planes(6, 5, 3), box(3, 2, 1), bars(6, 2, 3)
    call h5reader_select_indices(s, [7, rank + 1, 7])
    call h5reader_read(file, "fields/u", planes, s)
    CHECK(all(planes == whole(:, :, [7, rank + 1, 7])))
    call h5reader_select_indices(s, reshape([99_int8, 0_int8, 5_int8, 0_int8], [2, 2]), base=0)
    call h5reader_read(file, "ids", got, selection=s)
    CHECK(all(got == [100, 1, 6, 1]))
    call h5reader_select_ranges(s, [50, 9, 1], [52, -3, 1])
    call h5reader_read(file, "ids", got, s)
    CHECK(all(got == [50, 51, 52, 1]))
    call h5reader_select_box(s, [2, 1, 7], [6, 5, 7], step=[2, 3, 1])
    call h5reader_read(file, "fields/u", box, s)
    CHECK(all(box == whole(2:6:2, 1:5:3, 7:7)))
    call h5reader_select_points(s, reshape([6, 1, 2, 1, 5, 7], [3, 2]))
    call h5reader_select_union(s, [s, s])
    call h5reader_read(file, "fields/u", got, s)
    CHECK(all(got == [216, 751, 216, 751]))
    call h5reader_select_indices(axes(1), [5, 2])
    call h5reader_select_ranges(axes(2), 3, 5)
    call h5reader_select_product(s, axes)
    call h5reader_close(axes(1))
    call h5reader_select_box(axes(1), 1, 6)
    call h5reader_select_product(s, [axes(1), s])
    call h5reader_read(file, "fields/u", bars, s)
    CHECK(all(bars == whole(:, [5, 2], 3:5)))
    call h5reader_select_indices(s, [3, 0], stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_bounds, "holds 0"))
    call h5reader_select_indices(s, [1.5], stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_type, "integer"))
    call h5reader_select_box(s, [1, 1], [2, 2, 2], stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_argument, "`last` has 3 entries"))
    call h5reader_close(s)
    call h5reader_close(axes(1))
    call h5reader_close(axes(2))
  end subroutine

  subroutine batches_and_started_reads()
    type :: particle
      real(real64) :: u
      integer(int16) :: kept, v
    end type
    type(particle), target, asynchronous :: records(6, 5, 7)
    integer, target, asynchronous :: steps(0:7, 5, 7)
    type(h5reader_batch) :: batch, next(7)
    type(h5reader_dataset) :: v
    integer :: k
    records = particle(0, 9, 0)
    call h5reader_open(v, file, "fields/v")
    call h5reader_add(batch, "fields/u", records%u)
    call h5reader_add(batch, v, records%v)
    call h5reader_read(file, batch)
    CHECK(all(nint(records%u) == whole) .and. all(records%v == -whole))
    CHECK(all(records%kept == 9))
    steps = 0
    do k = 1, 7
      call h5reader_add(next(k), v, steps(1:6, :, k), start=[1, 1, k])
      call h5reader_start(file, next(k))
    end do
    call h5reader_close(v)
    do while (ranks == 1)
      if (h5reader_is_done(next(1))) exit
    end do
    do k = 1, 7
      call h5reader_wait(next(k))
      CHECK(logical(h5reader_is_done(next(k))))
      CHECK(all(steps(1:6, :, k) == -whole(:, :, k)) .and. all(steps(0:7:7, :, k) == 0))
    end do
    steps = 0
    do k = 1, 7
      call h5reader_add(batch, "fields/u", steps(1:6, :, k), start=[1, 1, k])
    end do
    call h5reader_wait(batch, stat, message)
    CHECK(failed(h5reader_error_argument, "not been started"))
    call h5reader_start(file, batch)
    call h5reader_start(file, batch, stat, message)
    CHECK(failed(h5reader_error_argument, "needs h5reader_wait"))
    call h5reader_close(batch)
    CHECK(all(steps(1:6, :, :) == whole))
    call h5reader_read(file, batch)
  end subroutine

  ! Periodic on the first axis, with walls on the others.
  subroutine check_block(b)
    type(h5reader_block), intent(in) :: b
    integer :: expected(-1:8, -1:7, -1:9)
    integer, allocatable :: u(:, :, :, :)
    expected = -1
    expected(:, 1:5, 1:7) = whole([5, 6, 1, 2, 3, 4, 5, 6, 1, 2], :, :)
    allocate (u(2, b%count(1) + 4, b%count(2) + 4, b%count(3) + 4), source=-1)
    call h5reader_read(file, "fields/u", u(2, :, :, :), block=b)
    if (any(b%count(:3) == 0)) expected = -1
    associate (low => b%first - 2, high => b%last + 2)
      CHECK(all(u(2, :, :, :) == expected(low(1):high(1), low(2):high(2), low(3):high(3))))
    end associate
    CHECK(all(u(1, :, :, :) == -1))
  end subroutine

  subroutine blocks_fill_their_ghost_cells(comm)
    type(*), intent(in), optional :: comm(..)
    logical, parameter :: periods(3) = [.true., .false., .false.]
    type(h5reader_block) :: b
    integer :: i, slabs(6, 5, 4)
    call h5reader_decompose(b, shape(whole), comm, halo=2, periods=periods, dims=[0, 1, 0])
    CHECK(product(b%dims(:3)) == ranks .and. b%dims(2) == 1)
    call check_block(b)
    do i = 0, 5
      call h5reader_make_block(b, [6, 5, 7], [2, 6, 3], [mod(i, 2), i, i/2], [2, 2, 2], periods)
      call check_block(b)
    end do
    call h5reader_make_block(b, [7], dims=2, coords=0)
    call h5reader_read(file, "fields/u", slabs, block=b)
    CHECK(all(slabs == whole(:, :, 1:4)))
    call h5reader_read(file, "fields/u", slabs(:, :, :3), block=b, stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_buffer, "axis 1 has 4 cells"))
    call h5reader_make_block(b, [8], dims=2, coords=0)
    call h5reader_read(file, "fields/u", slabs, block=b, stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_buffer, "the block's grid has (8)"))
    call h5reader_decompose(b, [6, 5], comm, halo=merge(-1, 1, rank == 0), stat=stat)
    CHECK(stat /= h5reader_ok)
  end subroutine

  subroutine views_are_local()
    type(h5reader_file) :: view
    type(h5reader_dataset) :: own
    type(h5reader_batch) :: batch
    integer, target, asynchronous :: row(6)
    integer :: i, one
    call h5reader_open_view(view, file, "fields")
    do i = 1, rank + 1
      call h5reader_read(view, "fields/v", one, start=[i, 1, 1])
      CHECK(one == -whole(i, 1, 1))
    end do
    if (rank /= 1) then
      call h5reader_open(own, view, merge("fields/u", "fields/v", rank == 0))
      call h5reader_add(batch, own, row, start=[1, 2, 3])
    end if
    call h5reader_read(file, batch)
    if (rank /= 1) CHECK(all(row == merge(1, -1, rank == 0)*whole(:, 2, 3)))
    call h5reader_close(own)
    call h5reader_close(view)
    call h5reader_open_view(view, file)
    if (rank == 0) call h5reader_read_attribute(view, "/", "step", one)
    call h5reader_close(view)
    call h5reader_open_view(view, file, "absent", stat, message)
    CHECK(failed(h5reader_error_not_found, "absent"))
  end subroutine

  subroutine parts_are_joined()
    type(h5reader_dataset) :: joined
    integer :: u(6, 5, 7)
    call h5reader_open_joined(joined, reader, "part?.h5", "u", reshape([1, 1, 1, 3, 1, 1], [3, 2]))
    call h5reader_read(joined, u)
    CHECK(all(u == whole))
    call h5reader_close(joined)
    call h5reader_open_joined(joined, reader, ["part0.h5  ", "part0.h5  "], "u")
    CHECK(all(h5reader_shape(joined) == [2, 5, 14]))
    call h5reader_close(joined)
  end subroutine

  subroutine one_ranks_mistake_is_seen_by_all()
    type(h5reader_reader) :: other
    type(h5reader_batch) :: batch
    integer, target, asynchronous :: u(7, 7, 7)
    integer(int8) :: small(6, 5, 7)
    logical :: flags(100)
    integer :: n
    n = merge(1, 0, rank == ranks - 1)
    call h5reader_read(file, "fields/u", u(:6 + n, :5, :7 - n), stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_buffer, "shape (6, 5, 7), but the array has (7, 5, 6)"))
    call h5reader_read(file, "fields/u", u(1, 1, 1), start=[1, 1 - n, 1], stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_bounds, "`start` holds 0"))
    call h5reader_read(file, "fields/u", u(:2, 1, 1), start=[5 + n, 1, 1], stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_bounds, "counting from 0"))
    call h5reader_read(file, "fields/u", u(:6, 1, 1), start=[1, 1], stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_argument, "an index for each axis"))
    call h5reader_add(batch, "ids", u(:, 1, 1), start=1 - n)
    call h5reader_add(batch, "ids", u(:, 2, 1), start=1)
    call h5reader_read(file, batch, stat, message)
    CHECK(failed(h5reader_error_bounds, "`start` holds 0"))
    call h5reader_read(file, "fields/u", small, stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_conversion, "does not fit int8"))
    call h5reader_read(file, "ids", flags, stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_type, "values must be"))
    call h5reader_read(file, "absent", small, stat=stat, errmsg=message(:9))
    CHECK(stat == h5reader_error_not_found)
    call h5reader_create(other, "threads=1", stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_argument, "not a communicator"))
    call h5reader_create(other, options="thread=1", stat=stat, errmsg=message)
    CHECK(failed(h5reader_error_option, "thread"))
  end subroutine

#ifdef USE_MPI
  subroutine with_mpi()
    use mpi, only: MPI_COMM_WORLD
    call check_all("backend=collective", MPI_COMM_WORLD)
  end subroutine

  subroutine with_mpi_f08()
    use mpi_f08
    type(MPI_Comm) :: half, cart
    type(h5reader_block) :: b
    integer :: dims(2), coords(2), provided
    logical :: periods(2)
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
    call with_mpi()
    CHECK(ranks == 4)
    call h5reader_decompose(b, [4, 40], MPI_COMM_WORLD, periods=[.true., .false.], cart=cart)
    call MPI_Cart_get(cart, 2, dims, periods, coords)
    CHECK(all(dims == [1, 4]) .and. all(coords == b%coords(:2)))
    CHECK(periods(1) .and. .not. periods(2))
    call MPI_Comm_split(cart, mod(rank, 2), 0, half)
    call check_all("", half)
    CHECK(ranks == 2)
    call MPI_Comm_free(half)
    call MPI_Comm_free(cart)
    call MPI_Finalize()
  end subroutine
#endif
end module

program check_module
  use checks
  implicit none
  character(20) :: mode
  call get_command_argument(1, mode)
  select case (mode)
  case ("alone")
    call check_all("")
    call check_all("backend=aggregating")
#ifdef USE_MPI
  case ("together")
    call with_mpi_f08()
#endif
  case default
    print "(a)", "before"
    call h5reader_create(reader)
    call h5reader_open(file, reader, "absent.h5")
    print "(a)", "after"
  end select
end program
