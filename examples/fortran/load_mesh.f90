! mpirun -n 4 load_mesh MESH.h5
!
! Each rank loads a share of a mesh's triangles, and the points that those name. The file holds
! triangles(3, :), with points counted from 1, materials(:) and points(2, :).
program load_mesh
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use mpi_f08
  use h5reader
  implicit none
  type(h5reader_reader) :: reader
  type(h5reader_file) :: file
  character(4096) :: path
  character(500) :: message
  integer :: status

  call MPI_Init()
  call get_command_argument(1, path)
  call h5reader_create(reader, MPI_COMM_WORLD)
  ! All ranks get the same status, so they can all end in good order.
  call h5reader_open(file, reader, path, stat=status, errmsg=message)
  if (status == h5reader_ok) then
    call load()
  else if (h5reader_rank(reader) == 0) then
    write (error_unit, "(a)") trim(message)
  end if
  call h5reader_close(file)
  call h5reader_close(reader)
  call MPI_Finalize()
  if (status /= h5reader_ok) stop 1

contains

  subroutine load()
    type(h5reader_dataset) :: connectivity
    type(h5reader_block) :: mine
    type(h5reader_batch) :: batch
    type(h5reader_selection) :: named
    integer(int64), allocatable, target, asynchronous :: triangles(:, :)
    integer, allocatable, target, asynchronous :: materials(:)
    real(real64), allocatable :: corners(:, :, :), areas(:)

    ! A block of one axis shares out the last axis of a dataset.
    call h5reader_open(connectivity, file, "triangles")
    associate (extents => h5reader_shape(connectivity))
      call h5reader_make_block(mine, extents(2:), h5reader_rank_count(reader), &
                               h5reader_rank(reader))
    end associate
    allocate (triangles(3, mine%count(1)), materials(mine%count(1)))
    call h5reader_add(batch, connectivity, triangles, block=mine)
    call h5reader_add(batch, "materials", materials, block=mine)
    call h5reader_read(file, batch)
    call h5reader_close(connectivity)

    ! The points are named unsorted and many times over. Each is read once.
    allocate (corners(2, 3, mine%count(1)), areas(mine%count(1)))
    call h5reader_select_indices(named, triangles)
    call h5reader_read(file, "points", corners, named)
    call h5reader_close(named)

    areas(:) = abs((corners(1, 2, :) - corners(1, 1, :))*(corners(2, 3, :) - corners(2, 1, :)) - &
                   (corners(2, 2, :) - corners(2, 1, :))*(corners(1, 3, :) - corners(1, 1, :)))/2
    print "('area of material 1: ', g0)", sum(areas, mask=materials == 1)
  end subroutine
end program
