/* HDF5 zeroes a table of 512 KiB for each file that it opens, and then uses a few entries. That
 * would be 15 GB on 30,000 ranks. So this memset gives large blocks back to the kernel, which
 * zeroes the pages that are used again. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, TABLE_BYTES = 512 << 10 };

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *memset(void *block, int value, size_t bytes) {
    static void *(*usual)(void *, int, size_t);
    if (usual == NULL) {
        *(void **)&usual = dlsym(RTLD_NEXT, "memset");
    }
    char *rest = block;
    if (value == 0 && bytes >= TABLE_BYTES && bytes < TABLE_BYTES + TABLE_BYTES / 16) {
        const size_t head = -(uintptr_t)rest % PAGE;
        const size_t whole = (bytes - head) / PAGE * PAGE;
        if (madvise(rest + head, whole, MADV_DONTNEED) == 0) {
            usual(rest, 0, head);
            rest += head + whole;
            bytes -= head + whole;
        }
    }
    usual(rest, value, bytes);
    return block;
}
