#include "backends/registry.h"

#include "backends/built_in.h"
#include "base/locks.h"
#include "base/spelling.h"

#include <pthread.h>
#include <stdio.h>

enum { MOST_BACKENDS = 64 };

static backend_entry entries[MOST_BACKENDS];
static atomic_size_t entry_count;

static void append(const char *name, backend_entry entry) {
    memcpy(entry.name, name, strlen(name) + 1);
    entries[atomic_load(&entry_count)] = entry;
    atomic_fetch_add(&entry_count, 1);
}

/* Its context is its name. */
static void append_own(char *name, const h5reader_backend *table, const batch_slots *slots) {
    append(name,
           (backend_entry){.table = *table, .context = name, .slots = slots, .is_built_in = true});
}

static void append_built_in(void) {
    append_own("serial", &serial_backend, &independent_slots);
    append_own("aggregating", &aggregating_backend, &independent_slots);
    append_own("collective", &collective_backend, &collective_slots);
    append_own("phdf5", &phdf5_backend, NULL);
}

const char *h5reader_backend_at(size_t index) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, append_built_in);
    return index < atomic_load(&entry_count) ? entries[index].name : NULL;
}

const backend_entry *registry_find(const char *name) {
    for (size_t i = 0; h5reader_backend_at(i) != NULL; i++) {
        if (strcmp(entries[i].name, name) == 0) {
            return &entries[i];
        }
    }
    return NULL;
}

static h5reader_status check_registration(const char *name, const h5reader_backend *backend) {
    if (name == NULL || name[0] == '\0' || strlen(name) >= BACKEND_NAME_CAPACITY ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")] != '\0') {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "a backend's name is 1 to %d of a-z, 0-9, _ and -, unlike '%s'",
                    BACKEND_NAME_CAPACITY - 1, name != NULL ? name : "(NULL)");
    }
    if (backend->open_file == NULL || backend->read_selection == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "backend '%s' needs a struct_size, open_file and read_selection", name);
    }
    if (registry_find(name) != NULL || strcmp(name, "auto") == 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a backend named '%s' is already registered", name);
    }
    for (const h5reader_option_info *o = backend->options; o != NULL && o->name != NULL; o++) {
        uint64_t number = 0;
        if (o->type == NULL || o->default_value == NULL) {
            return FAIL(H5READER_ERROR_ARGUMENT, "option '%s' needs a type and a default", o->name);
        }
        TRY(options_parse_value(o, o->name, o->default_value, &number));
    }
    if (atomic_load(&entry_count) == MOST_BACKENDS) {
        return FAIL(H5READER_ERROR_LIMIT, "there is room for %d backends", MOST_BACKENDS);
    }
    /* An earlier one, so that fallbacks cannot go round in a circle. */
    if (backend->fallback != NULL && registry_find(backend->fallback) == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the fallback '%s' of backend '%s' is not registered",
                    backend->fallback, name);
    }
    return H5READER_OK;
}

h5reader_status h5reader_register_backend(const char *name, const h5reader_backend *backend,
                                          void *context) {
    /* An older table is shorter, and its missing slots stay NULL. */
    h5reader_backend table = {0};
    if (backend != NULL) {
        size_t slots = smaller(backend->struct_size, sizeof table) / sizeof(void *);
        memcpy(&table, backend, slots * sizeof(void *));
    }
    lock_take(LOCK_REGISTRY);
    h5reader_status status = check_registration(name, &table);
    if (status == H5READER_OK) {
        table.fallback = table.fallback != NULL ? registry_find(table.fallback)->name : NULL;
        append(name, (backend_entry){.table = table, .context = context});
    }
    lock_release(LOCK_REGISTRY);
    return status;
}

static const char *why_unavailable(const h5reader *reader, const backend_entry *entry) {
    return entry->table.unavailable != NULL ? entry->table.unavailable(entry->context, reader)
                                            : NULL;
}

const char *h5reader_backend_unavailable(const h5reader *reader, const char *backend) {
    if (reader == NULL || backend == NULL) {
        return "the reader or the name is NULL";
    }
    const backend_entry *entry = registry_find(backend);
    if (entry == NULL) {
        return strcmp(backend, "auto") == 0 ? NULL : "no backend has this name";
    }
    return why_unavailable(reader, entry);
}

h5reader_status registry_resolve(const h5reader *reader, const char *name,
                                 const backend_entry **entry, const char **reason) {
    const backend_entry *found = registry_find(name);
    if (found == NULL) {
        char names[512] = "auto";
        for (size_t i = 0; h5reader_backend_at(i) != NULL; i++) {
            append_name(names, sizeof names, entries[i].name);
        }
        return FAIL(H5READER_ERROR_OPTION,
                    "unknown backend '%s'; did you mean '%s'? The backends are %s", name,
                    nearest_name(name, h5reader_backend_at), names);
    }
    *reason = why_unavailable(reader, found);
    if (*reason != NULL && reader->settings.strict) {
        return FAIL(H5READER_ERROR_UNSUPPORTED,
                    "backend '%s' cannot be used, and strict=true forbids a fallback: %s", name,
                    *reason);
    }
    while (why_unavailable(reader, found) != NULL) {
        found = registry_find(found->table.fallback != NULL ? found->table.fallback : "serial");
    }
    *entry = found;
    return H5READER_OK;
}

h5reader_status registry_find_option(const char *key, const h5reader_option_info **declared) {
    char known[512] = "";
    size_t length = strcspn(key, ".");
    for (size_t i = 0; h5reader_backend_at(i) != NULL; i++) {
        const backend_entry *entry = &entries[i];
        if (!is_same_word(entry->name, key, length) || key[length] != '.') {
            continue;
        }
        for (*declared = entry->table.options; *declared != NULL && (*declared)->name != NULL;
             ++*declared) {
            if (is_same_word((*declared)->name, key + length + 1, strlen(key + length + 1))) {
                return H5READER_OK;
            }
            append_name(known, sizeof known, (*declared)->name);
        }
    }
    return FAIL(H5READER_ERROR_OPTION, "unknown option '%s'; %s%s", key,
                known[0] != '\0' ? "that backend's options are "
                                 : "only 'hint.' or a backend with options may stand before a dot",
                known);
}

h5reader_status registry_check_options(const option_set *o) {
    const char *key = NULL;
    const char *value = NULL;
    for (size_t place = 0; next_pair(o->backend_options, &place, &key, &value);) {
        const h5reader_option_info *declared = NULL;
        uint64_t number = 0;
        TRY(registry_find_option(key, &declared));
        TRY(options_parse_value(declared, key, value, &number));
    }
    return H5READER_OK;
}

file_site site_of(const char *path, file_system where, const option_set *o, int rank_count) {
    return (file_site){{.path = path,
                        .file_system = file_system_name(where.kind),
                        .shared = where.kind != FILE_SYSTEM_LOCAL,
                        .block_bytes = where.block_bytes,
                        .rank_count = rank_count,
                        .collective_transfer = o->collective_transfer},
                       o};
}
