#include "sonata/schema.h"

#include <inttypes.h>

static h5reader_status read_tables(sonata_call *call, const sonata_column *column, char **out) {
    h5reader_selection *all = h5reader_select_all();
    h5reader_read *reads = all != NULL ? allocate_zeroed(column->part_count, sizeof *reads) : NULL;
    size_t count = 0;
    for (size_t i = 0; reads != NULL && i < column->part_count; i++) {
        const sonata_part *part = &column->parts[i];
        if (part->library != NULL && sonata_rows(part->library) > 0) {
            reads[count++] = (h5reader_read){part->library,
                                             all,
                                             H5READER_STRING,
                                             out + part->first_code,
                                             sonata_rows(part->library) * sizeof *out,
                                             0};
        }
    }
    const h5reader_status status =
        reads != NULL ? sonata_read(call, reads, count) : sonata_made(reads);
    free(reads);
    h5reader_selection_free(all);
    return status;
}

static h5reader_status read_library(sonata_call *call, const h5reader_population *population,
                                    const char *name, char **out, size_t out_bytes) {
    const char *where = population->tree.where;
    const sonata_column *column = NULL;
    TRY(sonata_use_column(population, name, true, &column));
    if (!column->info.has_library) {
        return FAIL(H5READER_ERROR_TYPE, "%s: '%s' has no library", where, name);
    }
    const size_t room = out != NULL ? out_bytes / sizeof *out : 0;
    if (room < column->info.library_size) {
        return FAIL(H5READER_ERROR_BUFFER,
                    "%s: the library of '%s' has %" PRIu64 " strings, but the output holds %zu",
                    where, name, column->info.library_size, room);
    }
    return read_tables(call, column, out);
}

h5reader_status h5reader_read_library(h5reader_population *population, const char *name, char **out,
                                      size_t out_bytes) {
    if (population == NULL) {
        return h5reader_fail_null("the population");
    }
    const sonata_tree *tree = &population->tree;
    sonata_call call = sonata_tree_call(tree, __func__, true);
    sonata_require_same(&call, "column", name, NULL);
    const h5reader_status status = read_library(&call, population, name, out, out_bytes);
    return status == H5READER_OK ? status : sonata_agree(&call, status);
}
