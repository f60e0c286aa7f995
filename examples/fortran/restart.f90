! mpirun -n 6 restart CHECKPOINT.h5
! Any number of ranks take up the field u, with ghost cells. It is periodic in x.
program restart
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use h5reader
  implicit none
  type(h5reader_reader) :: reader
  type(h5reader_file) :: file
  type(h5reader_dataset) :: field
  type(h5reader_block) :: mine
  real(real64), allocatable :: u(:, :, :)
  character(4096) :: path
  integer :: step, nx, ny, nz

  call MPI_Init()
  call get_command_argument(1, path)
  call h5reader_create(reader, MPI_COMM_WORLD)
  call h5reader_open(file, reader, path)
  call h5reader_read_attribute(file, "/", "step", step)
  call h5reader_open(field, file, "u")
  call h5reader_decompose(mine, h5reader_shape(field), MPI_COMM_WORLD, halo=1, &
                          periods=[.true., .false., .false.])
  nx = int(mine%count(1)); ny = int(mine%count(2)); nz = int(mine%count(3))
  allocate (u(0:nx + 1, 0:ny + 1, 0:nz + 1), source=0.0_real64) ! the walls stay 0
  call h5reader_read(field, u, block=mine)

  ! Each cell times the sum of its six neighbours, which needs the ghost cells.
  print "('step ', i0, ': coupling ', g0)", step, sum(u(1:nx, 1:ny, 1:nz)*( &
    u(:nx - 1, 1:ny, 1:nz) + u(2:, 1:ny, 1:nz) + u(1:nx, :ny - 1, 1:nz) + u(1:nx, 2:, 1:nz) + &
    u(1:nx, 1:ny, :nz - 1) + u(1:nx, 1:ny, 2:)))
  deallocate (u)
  call h5reader_close(field)
  call h5reader_close(file)
  call h5reader_close(reader)
  call MPI_Finalize()
end program
