! h5reader for Fortran. Indices count from 1, and axes are in Fortran's order, which is the reverse
! of the file's. A call that fails sets `stat` and `errmsg` or, without `stat`, ends the program.
!
! The procedures are written in C, on the descriptors of their arguments. So one procedure takes an
! array or a section of any type and rank, and nothing is copied. docs/fortran.md says what each
! argument of type(*) holds; most are integers of any kind. Optional strings are of type(*) too,
! because gfortran 12 crashes when a caller passes its own optional string on to a character dummy.
module h5reader
  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_int, c_int64_t, c_null_ptr, c_ptr
  implicit none
  private

  public :: h5reader_reader, h5reader_file, h5reader_dataset, h5reader_selection, h5reader_batch
  public :: h5reader_create, h5reader_rank, h5reader_rank_count, h5reader_close
  public :: h5reader_open, h5reader_open_view, h5reader_open_joined
  public :: h5reader_exists, h5reader_list, h5reader_list_attributes, h5reader_shape
  public :: h5reader_select_indices, h5reader_select_ranges, h5reader_select_box
  public :: h5reader_select_points, h5reader_select_product, h5reader_select_union
  public :: h5reader_block, h5reader_decompose, h5reader_make_block
  public :: h5reader_read, h5reader_read_attribute
  public :: h5reader_add, h5reader_start, h5reader_is_done, h5reader_wait
  public :: h5reader_ok, h5reader_error_argument, h5reader_error_option
  public :: h5reader_error_not_found, h5reader_error_format, h5reader_error_io
  public :: h5reader_error_bounds, h5reader_error_buffer, h5reader_error_type
  public :: h5reader_error_conversion, h5reader_error_unsupported, h5reader_error_memory
  public :: h5reader_error_mpi, h5reader_error_mismatch, h5reader_error_limit
  public :: h5reader_error_interrupted, h5reader_error_changed

  ! The values of `stat`, as in <h5reader.h>.
  enum, bind(c)
    enumerator :: h5reader_ok, h5reader_error_argument, h5reader_error_option
    enumerator :: h5reader_error_not_found, h5reader_error_format, h5reader_error_io
    enumerator :: h5reader_error_bounds, h5reader_error_buffer, h5reader_error_type
    enumerator :: h5reader_error_conversion, h5reader_error_unsupported, h5reader_error_memory
    enumerator :: h5reader_error_mpi, h5reader_error_mismatch, h5reader_error_limit
    enumerator :: h5reader_error_interrupted, h5reader_error_changed
  end enum

  integer, parameter :: most_axes = 32

  type, bind(c) :: h5reader_reader
    type(c_ptr), private :: pointer = c_null_ptr
  end type

  type, bind(c) :: h5reader_file
    type(c_ptr), private :: pointer = c_null_ptr
  end type

  type, bind(c) :: h5reader_dataset
    type(c_ptr), private :: pointer = c_null_ptr
  end type

  type, bind(c) :: h5reader_selection
    type(c_ptr), private :: pointer = c_null_ptr
  end type

  type, bind(c) :: h5reader_batch
    type(c_ptr), private :: pointer = c_null_ptr
  end type

  ! One rank's part of a grid. It owns the cells first(i) to last(i) of axis i, which are count(i).
  ! `coords` count from 0, as MPI's do. It needs no closing.
  type, bind(c) :: h5reader_block
    integer(c_int) :: axis_count = 0
    integer(c_int), dimension(most_axes) :: dims = 0, coords = 0, periods = 0
    integer(c_int64_t), dimension(most_axes) :: shape = 0, halo = 0, first = 0, last = 0, count = 0
  end type

  interface
    ! `comm` is a communicator of `mpi` or of `mpi_f08`.
    subroutine h5reader_create(reader, comm, options, stat, errmsg) &
        bind(c, name="h5reader_fortran_create")
      import
      type(h5reader_reader), intent(out) :: reader
      type(*), dimension(..), intent(in), optional :: comm
      type(*), dimension(..), intent(in), optional :: options
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    integer(c_int) function h5reader_rank(reader) bind(c, name="h5reader_fortran_rank")
      import
      type(h5reader_reader), intent(in) :: reader
    end function

    integer(c_int) function h5reader_rank_count(reader) bind(c, name="h5reader_fortran_rank_count")
      import
      type(h5reader_reader), intent(in) :: reader
    end function

    subroutine h5reader_open_view(view, file, group, stat, errmsg) &
        bind(c, name="h5reader_fortran_open_view")
      import
      type(h5reader_file), intent(out) :: view
      type(h5reader_file), intent(in) :: file
      type(*), dimension(..), intent(in), optional :: group
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine h5reader_open_joined(dataset, reader, paths, name, origins, stat, errmsg) &
        bind(c, name="h5reader_fortran_open_joined")
      import
      type(h5reader_dataset), intent(out) :: dataset
      type(h5reader_reader), intent(in) :: reader
      character(*, c_char), intent(in) :: paths(..), name
      type(*), dimension(..), intent(in), optional :: origins
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine find(file, path, found, stat, errmsg) bind(c, name="h5reader_fortran_find")
      import
      type(h5reader_file), intent(in) :: file
      character(*, c_char), intent(in) :: path
      logical(c_bool), intent(out) :: found
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    integer(c_int) function get_listing(file, path, of_attributes, listing) &
        bind(c, name="h5reader_fortran_get_listing")
      import
      type(h5reader_file), intent(in) :: file
      character(*, c_char), intent(in) :: path
      logical(c_bool), intent(in) :: of_attributes
      type(c_ptr), intent(out) :: listing
    end function

    subroutine take_names(listing, names, stat, errmsg) bind(c, name="h5reader_fortran_take_names")
      import
      type(c_ptr), intent(in) :: listing
      character(*, c_char), intent(inout) :: names(:)
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    integer(c_int) function get_shape(dataset, extents) bind(c, name="h5reader_fortran_get_shape")
      import
      type(h5reader_dataset), intent(in) :: dataset
      integer(c_int64_t), intent(out) :: extents(*)
    end function
  end interface

  interface h5reader_open
    subroutine open_file(file, reader, path, stat, errmsg) &
        bind(c, name="h5reader_fortran_open_file")
      import
      type(h5reader_file), intent(out) :: file
      type(h5reader_reader), intent(in) :: reader
      character(*, c_char), intent(in) :: path
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine open_dataset(dataset, file, name, attribute, field, stat, errmsg) &
        bind(c, name="h5reader_fortran_open_dataset")
      import
      type(h5reader_dataset), intent(out) :: dataset
      type(h5reader_file), intent(in) :: file
      character(*, c_char), intent(in) :: name
      type(*), dimension(..), intent(in), optional :: attribute, field
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine
  end interface

  interface h5reader_close
    subroutine close_reader(reader) bind(c, name="h5reader_fortran_close_reader")
      import
      type(h5reader_reader), intent(inout) :: reader
    end subroutine

    subroutine close_file(file) bind(c, name="h5reader_fortran_close_file")
      import
      type(h5reader_file), intent(inout) :: file
    end subroutine

    subroutine close_dataset(dataset) bind(c, name="h5reader_fortran_close_dataset")
      import
      type(h5reader_dataset), intent(inout) :: dataset
    end subroutine

    subroutine close_selection(selection) bind(c, name="h5reader_fortran_close_selection")
      import
      type(h5reader_selection), intent(inout) :: selection
    end subroutine

    subroutine close_batch(batch) bind(c, name="h5reader_fortran_close_batch")
      import
      type(h5reader_batch), intent(inout) :: batch
    end subroutine
  end interface

  ! Each of these replaces what `selection` held. The axes that it leaves out are the first ones,
  ! and are taken whole.
  interface
    ! On one axis, in any order. `base` is the first element's index, by default 1.
    subroutine h5reader_select_indices(selection, indices, base, stat, errmsg) &
        bind(c, name="h5reader_fortran_select_indices")
      import
      type(h5reader_selection), intent(inout) :: selection
      type(*), dimension(..), intent(in) :: indices
      type(*), dimension(..), intent(in), optional :: base
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    ! On one axis: first(i) to last(i), for each i in turn.
    subroutine h5reader_select_ranges(selection, first, last, stat, errmsg) &
        bind(c, name="h5reader_fortran_select_ranges")
      import
      type(h5reader_selection), intent(inout) :: selection
      type(*), dimension(..), intent(in) :: first, last
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    ! first(i):last(i):step(i) on each axis i.
    subroutine h5reader_select_box(selection, first, last, step, stat, errmsg) &
        bind(c, name="h5reader_fortran_select_box")
      import
      type(h5reader_selection), intent(inout) :: selection
      type(*), dimension(..), intent(in) :: first, last
      type(*), dimension(..), intent(in), optional :: step
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    ! points(:, i) are the indices of one element.
    subroutine h5reader_select_points(selection, points, stat, errmsg) &
        bind(c, name="h5reader_fortran_select_points")
      import
      type(h5reader_selection), intent(inout) :: selection
      type(*), dimension(..), intent(in) :: points
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine h5reader_select_product(selection, axes, stat, errmsg) &
        bind(c, name="h5reader_fortran_select_product")
      import
      type(h5reader_selection), intent(inout) :: selection
      type(h5reader_selection), intent(in) :: axes(:)
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine h5reader_select_union(selection, parts, stat, errmsg) &
        bind(c, name="h5reader_fortran_select_union")
      import
      type(h5reader_selection), intent(inout) :: selection
      type(h5reader_selection), intent(in) :: parts(:)
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! `halo` and the logical `periods` have an entry for each axis, or are one for all.
  interface
    ! Chooses the dims that `dims` leaves 0. `cart` is given a Cartesian communicator.
    subroutine h5reader_decompose(block, shape, comm, halo, periods, dims, cart, stat, errmsg) &
        bind(c, name="h5reader_fortran_decompose")
      import
      type(h5reader_block), intent(out) :: block
      type(*), dimension(..), intent(in) :: shape
      type(*), dimension(..), intent(in), optional :: comm, halo, periods, dims
      type(*), dimension(..), intent(inout), optional :: cart
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    ! For a program that has its own decomposition.
    subroutine h5reader_make_block(block, shape, dims, coords, halo, periods, stat, errmsg) &
        bind(c, name="h5reader_fortran_make_block")
      import
      type(h5reader_block), intent(out) :: block
      type(*), dimension(..), intent(in) :: shape, dims, coords
      type(*), dimension(..), intent(in), optional :: halo, periods
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! `values` gets the whole dataset, or the selection, or the box of its own shape that begins at
  ! `start`, or the block with its ghost cells.
  interface h5reader_read
    subroutine read_dataset(dataset, values, selection, start, block, stat, errmsg) &
        bind(c, name="h5reader_fortran_read_dataset")
      import
      type(h5reader_dataset), intent(in) :: dataset
      type(*), dimension(..), intent(inout) :: values
      type(h5reader_selection), intent(in), optional :: selection
      type(*), dimension(..), intent(in), optional :: start
      type(h5reader_block), intent(in), optional :: block
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine read_by_name(file, name, values, selection, start, block, stat, errmsg) &
        bind(c, name="h5reader_fortran_read_by_name")
      import
      type(h5reader_file), intent(in) :: file
      character(*, c_char), intent(in) :: name
      type(*), dimension(..), intent(inout) :: values
      type(h5reader_selection), intent(in), optional :: selection
      type(*), dimension(..), intent(in), optional :: start
      type(h5reader_block), intent(in), optional :: block
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine read_batch(file, batch, stat, errmsg) bind(c, name="h5reader_fortran_read_batch")
      import
      type(h5reader_file), intent(in) :: file
      type(h5reader_batch), intent(inout) :: batch
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! Notes a read for later. A mistake is reported when the batch is read, so that all ranks see it.
  interface h5reader_add
    subroutine add_dataset(batch, dataset, values, selection, start, block) &
        bind(c, name="h5reader_fortran_add_dataset")
      import
      type(h5reader_batch), intent(inout) :: batch
      type(h5reader_dataset), intent(in) :: dataset
      type(*), dimension(..), intent(inout), target, asynchronous :: values
      type(h5reader_selection), intent(in), optional :: selection
      type(*), dimension(..), intent(in), optional :: start
      type(h5reader_block), intent(in), optional :: block
    end subroutine

    subroutine add_by_name(batch, name, values, selection, start, block) &
        bind(c, name="h5reader_fortran_add_by_name")
      import
      type(h5reader_batch), intent(inout) :: batch
      character(*, c_char), intent(in) :: name
      type(*), dimension(..), intent(inout), target, asynchronous :: values
      type(h5reader_selection), intent(in), optional :: selection
      type(*), dimension(..), intent(in), optional :: start
      type(h5reader_block), intent(in), optional :: block
    end subroutine
  end interface

  interface
    subroutine h5reader_read_attribute(file, object, name, values, stat, errmsg) &
        bind(c, name="h5reader_fortran_read_attribute")
      import
      type(h5reader_file), intent(in) :: file
      character(*, c_char), intent(in) :: object, name
      type(*), dimension(..), intent(inout) :: values
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    subroutine h5reader_start(file, batch, stat, errmsg) bind(c, name="h5reader_fortran_start")
      import
      type(h5reader_file), intent(in) :: file
      type(h5reader_batch), intent(inout) :: batch
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine

    logical(c_bool) function h5reader_is_done(batch) bind(c, name="h5reader_fortran_is_done")
      import
      type(h5reader_batch), intent(in) :: batch
    end function

    subroutine h5reader_wait(batch, stat, errmsg) bind(c, name="h5reader_fortran_wait")
      import
      type(h5reader_batch), intent(inout) :: batch
      integer(c_int), intent(out), optional :: stat
      type(*), dimension(..), intent(inout), optional :: errmsg
    end subroutine
  end interface

contains

  function h5reader_shape(dataset) result(shape)
    type(h5reader_dataset), intent(in) :: dataset
    integer(c_int64_t), allocatable :: shape(:)
    integer(c_int64_t) :: extents(most_axes)
    integer :: axis_count
    axis_count = get_shape(dataset, extents)
    shape = extents(:axis_count)
  end function

  ! Whether there is a group or a dataset at `path`.
  logical function h5reader_exists(file, path, stat, errmsg)
    type(h5reader_file), intent(in) :: file
    character(*, c_char), intent(in) :: path
    integer(c_int), intent(out), optional :: stat
    type(*), dimension(..), intent(inout), optional :: errmsg
    logical(c_bool) :: found
    call find(file, path, found, stat, errmsg)
    h5reader_exists = found
  end function

  subroutine h5reader_list(file, group, names, stat, errmsg)
    type(h5reader_file), intent(in) :: file
    character(*), intent(in) :: group
    character(*), allocatable, intent(out) :: names(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: listing
    integer :: count
    count = get_listing(file, group, .false._c_bool, listing)
    allocate (names(count))
    call take_names(listing, names, stat, errmsg)
  end subroutine

  subroutine h5reader_list_attributes(file, object, names, stat, errmsg)
    type(h5reader_file), intent(in) :: file
    character(*), intent(in) :: object
    character(*), allocatable, intent(out) :: names(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: listing
    integer :: count
    count = get_listing(file, object, .true._c_bool, listing)
    allocate (names(count))
    call take_names(listing, names, stat, errmsg)
  end subroutine
end module
