#include "objects.h"

#include <dlfcn.h>
#include <string.h>

/* Every HDF5 defines this function, and no profiler wraps it. */
#define HDF5_LANDMARK "H5get_libversion"

static int take_if_it_holds(struct dl_phdr_info *info, size_t size, void *wanted) {
    (void)size;
    object *found = wanted;
    object each = {.path = info->dlpi_name, .begin = UINTPTR_MAX, .base = info->dlpi_addr};
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uintptr_t start = each.base + part->p_vaddr;
        if (part->p_type == PT_LOAD) {
            each.begin = start < each.begin ? start : each.begin;
            each.end = start + part->p_memsz;
        } else if (part->p_type == PT_DYNAMIC) {
            each.dynamic = (const ElfW(Dyn) *)start; /* NOLINT(performance-no-int-to-ptr) */
        }
    }
    bool holds = each.begin <= found->begin && found->begin < each.end;
    *found = holds ? each : *found;
    return holds;
}

object object_at(const void *address) {
    object found = {.begin = (uintptr_t)address, .end = (uintptr_t)address + 1};
    dl_iterate_phdr(take_if_it_holds, &found);
    return found;
}

void *find_in(const char *path, const char *name) {
    void *handle =
        path != NULL ? dlopen(*path != '\0' ? path : NULL, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return handle != NULL ? dlsym(handle, name) : NULL;
}

/* The loader must not be called from within dl_iterate_phdr, so this takes one path a pass. */
typedef struct {
    size_t skipped;
    const char *path;
} path_search;

static int take_path(struct dl_phdr_info *info, size_t size, void *wanted) {
    (void)size;
    path_search *search = wanted;
    search->path = info->dlpi_name;
    return search->skipped-- == 0;
}

static void *find_other_in(const char *path, const char *name) {
    static const char own_data;
    void *found = find_in(path, name);
    return object_at(found).begin != object_at(&own_data).begin ? found : NULL;
}

void *find_next(object caller, const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    found = found != NULL ? found : find_other_in(caller.path, name);
    for (size_t i = 0; found == NULL; i++) {
        path_search search = {i, NULL};
        if (!dl_iterate_phdr(take_path, &search)) {
            break;
        }
        found = find_other_in(search.path, name);
    }
    return found;
}

static uintptr_t dynamic_value(object o, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = o.dynamic; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

/* Some loaders have already added the base. */
static const void *address_in(object o, uintptr_t value) {
    uintptr_t address = value != 0 && value < o.base ? o.base + value : value;
    return (const void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static bool is_hdf5(object o) {
    return o.path != NULL && object_at(find_in(o.path, HDF5_LANDMARK)).begin == o.begin;
}

/* Looks through one table of relocations for a name of HDF5's that the loader has bound. */
static bool find_bound_hdf5(object caller, ElfW(Sxword) table, ElfW(Sxword) table_size,
                            object *hdf5) {
    const ElfW(Sym) *symbols = address_in(caller, dynamic_value(caller, DT_SYMTAB));
    const char *names = address_in(caller, dynamic_value(caller, DT_STRTAB));
    const ElfW(Rela) *relocations = address_in(caller, dynamic_value(caller, table));
    size_t count = dynamic_value(caller, table_size) / sizeof *relocations;
    /* A name that is not bound yet leads into the caller. */
    bool may_be_caller = is_hdf5(caller);
    for (size_t i = 0; symbols != NULL && names != NULL && relocations != NULL && i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            strncmp(names + symbol->st_name, "H5", 2) == 0) {
            *hdf5 = object_at(*(void *const *)address_in(caller, relocations[i].r_offset));
            if (hdf5->begin == caller.begin ? may_be_caller : is_hdf5(*hdf5)) {
                return true;
            }
        }
    }
    return false;
}

/* A search by name could not tell what the loader chose: that depends on symbol versions, and on
 * what was in the global scope at the time. So it is only for a caller that has bound nothing. */
object hdf5_of(object caller) {
    object hdf5;
    if (sizeof(void *) == 8 && (find_bound_hdf5(caller, DT_JMPREL, DT_PLTRELSZ, &hdf5) ||
                                find_bound_hdf5(caller, DT_RELA, DT_RELASZ, &hdf5))) {
        return hdf5;
    }
    return object_at(find_next(caller, HDF5_LANDMARK));
}
