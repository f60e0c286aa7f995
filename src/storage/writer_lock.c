#include "storage/writer_lock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

bool is_locked_by_writer(const storage *s) {
    const char *setting = getenv("HDF5_USE_FILE_LOCKING");
    bool is_off = setting != NULL && (strcmp(setting, "FALSE") == 0 || strcmp(setting, "0") == 0);
    int descriptor = storage_descriptor(s);
    if (is_off || descriptor < 0) {
        return false;
    }
    /* Any other error means a file system without locks. */
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK;
    }
    flock(descriptor, LOCK_UN);
    return false;
}

/* The writer may be another copy of HDF5, such as h5py's, so this asks the kernel. */
bool is_written_by_this_process(const storage *s) {
    const file_version *version = storage_version(s);
    DIR *descriptors = version != NULL ? opendir("/dev/fd") : NULL;
    if (descriptors == NULL) {
        return false;
    }
    bool found = false;
    for (struct dirent *entry = NULL; !found && (entry = readdir(descriptors)) != NULL;) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        struct stat facts;
        found = (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY &&
                fstat(descriptor, &facts) == 0 && facts.st_dev == version->device &&
                facts.st_ino == version->inode;
    }
    closedir(descriptors);
    s->original->has_own_writer |= found;
    return found;
}

h5reader_status fail_locked_by_writer(void) {
    return FAIL(H5READER_ERROR_IO,
                "another process has the file locked for writing, so it may be half written; wait "
                "until that closes it, or set HDF5_USE_FILE_LOCKING=FALSE to read it as it is");
}
