/* Linked into every program of an AddressSanitizer build with MPI, so that leak checking can stay
 * on: MPI leaks too, and its leaks must be told from ours. */
#include <sanitizer/lsan_interface.h>

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}

/* The sanitizer guesses the size of a plugin's thread-local storage from its address. Now and then
 * it guesses wrong, and the leak check crashes. */
const char *__asan_default_options(void) {
    return "intercept_tls_get_addr=0";
}

const char *__lsan_default_suppressions(void) {
    return "leak:/mca_\n"
           "leak:libhwloc.so\n"
           "leak:libmca_common\n"
           "leak:libmpi.so\n"
           "leak:libmpich.so\n"
           "leak:libopen-pal.so\n"
           "leak:libopen-rte.so\n"
           "leak:libpmix.so\n";
}

/* A plugin that has been unloaded has no name for a rule to match. */
int dlclose(void *plugin) {
    (void)plugin;
    return 0;
}

/* Start-up also leaks through the C library, where the stack ends before it shows MPI. These are
 * weak because some programs do not link MPI. */
__attribute__((weak)) int PMPI_Init(int *argc, char ***argv);
__attribute__((weak)) int PMPI_Init_thread(int *argc, char ***argv, int wanted, int *provided);

int MPI_Init(int *argc, char ***argv) {
    __lsan_disable();
    int result = PMPI_Init(argc, argv);
    __lsan_enable();
    return result;
}

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
    __lsan_disable();
    int result = PMPI_Init_thread(argc, argv, wanted, provided);
    __lsan_enable();
    return result;
}
