h5reader_add_folders()
