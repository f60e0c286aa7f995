! The part of <h5reader.h> that the example needs. Indices count from 0, and the axes of a dataset
! are those of a Fortran array in reverse.
module h5reader
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: h5reader_ok = 0, h5reader_float64 = 9, h5reader_mpi_none = 0

  type, bind(c) :: h5reader_build_info
    type(c_ptr) :: version, hdf5_version
    logical(c_bool) :: parallel_hdf5
    type(c_ptr) :: mpi_version
    integer(c_int) :: mpi_family
  end type

  ! Its first members; the library owns the struct.
  type, bind(c) :: h5reader_dataset_info
    type(c_ptr) :: name
    integer(c_size_t) :: axis_count
    type(c_ptr) :: shape
  end type

  abstract interface
    type(c_ptr) function opener(parent, name) bind(c)
      import
      type(c_ptr), value :: parent
      character(kind=c_char), intent(in) :: name(*)
    end function

    subroutine closer(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine

    integer(c_int) function counter(reader) bind(c)
      import
      type(c_ptr), value :: reader
    end function

    type(c_ptr) function getter() bind(c)
      import
    end function
  end interface

  procedure(opener), bind(c, name="h5reader_open_file") :: h5reader_open_file
  procedure(opener), bind(c, name="h5reader_open_dataset") :: h5reader_open_dataset
  procedure(closer), bind(c, name="h5reader_destroy") :: h5reader_destroy
  procedure(closer), bind(c, name="h5reader_close_file") :: h5reader_close_file
  procedure(closer), bind(c, name="h5reader_close_dataset") :: h5reader_close_dataset
  procedure(closer), bind(c, name="h5reader_selection_free") :: h5reader_selection_free
  procedure(counter), bind(c, name="h5reader_rank") :: h5reader_rank
  procedure(counter), bind(c, name="h5reader_rank_count") :: h5reader_rank_count
  procedure(getter), bind(c, name="h5reader_build") :: h5reader_build
  procedure(getter), bind(c, name="h5reader_error_message") :: h5reader_error_message

  interface
    type(c_ptr) function h5reader_create_from_handle(family, comm, options) bind(c)
      import
      integer(c_int), value :: family
      integer(c_int64_t), value :: comm
      character(kind=c_char), intent(in) :: options(*)
    end function

    type(c_ptr) function h5reader_describe(dataset) bind(c)
      import
      type(c_ptr), value :: dataset
    end function

    type(c_ptr) function h5reader_select_strided(first, limit, step) bind(c)
      import
      integer(c_int64_t), value :: first, limit, step
    end function

    integer(c_int) function h5reader_read_size(dataset, selection, elements) bind(c)
      import
      type(c_ptr), value :: dataset, selection
      integer(c_int64_t), intent(out) :: elements
    end function

    integer(c_int) function h5reader_read_selection(dataset, selection, as_type, out, bytes) bind(c)
      import
      type(c_ptr), value :: dataset, selection
      integer(c_int), value :: as_type
      type(*) :: out(*)
      integer(c_size_t), value :: bytes
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function h5reader_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(h5reader_error_message(), characters, [c_strlen(h5reader_error_message())])
    allocate (character(size(characters)) :: message)
    message = transfer(characters, message)
  end function
end module
