! A Fortran program: it reads the grid of programs.py into an array with ghost cells.
program read_grid
    use hdf5
    implicit none
    integer(hsize_t), parameter :: side = 200
    real(kind(1d0)) :: u(0:side + 1, 0:side + 1) = -1
    character(4096) :: path
    integer(hid_t) :: file, dataset, memory
    integer :: error

    call get_command_argument(1, path)
    call h5open_f(error)
    call h5fopen_f(trim(path), H5F_ACC_RDONLY_F, file, error)
    call h5dopen_f(file, "grid", dataset, error)
    call h5screate_simple_f(2, [side + 2, side + 2], memory, error)
    call h5sselect_hyperslab_f(memory, H5S_SELECT_SET_F, [1_hsize_t, 1_hsize_t], [side, side], error)
    call h5dread_f(dataset, H5T_NATIVE_DOUBLE, u, [side + 2, side + 2], error, memory)
    print *, error, sum(u), u(0, 1), u(2, 1), u(1, 2)
    call h5sclose_f(memory, error)
    call h5dclose_f(dataset, error)
    call h5fclose_f(file, error)
    call h5close_f(error)
end program
