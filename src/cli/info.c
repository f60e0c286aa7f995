#include "commands.h"
#include "ranks.h"
#include "report.h"

#include <h5reader/codec.h>
#include <stdlib.h>

static json_t *list_backends(const h5reader *reader) {
    bool needs_launcher = !uses_mpi() && h5reader_build()->mpi_version;
    json_t *backends = json_array();
    for (size_t i = 0; h5reader_backend_at(i); i++) {
        const char *name = h5reader_backend_at(i);
        const char *reason = h5reader_backend_unavailable(reader, name);
        json_t *explained = reason && needs_launcher
                                ? json_sprintf("%s (run h5reader under mpirun)", reason)
                                : json_text(reason);
        json_array_append_new(backends, json_pack("{ss sb so}", "name", name, "available", !reason,
                                                  "reason", explained));
    }
    return backends;
}

static json_t *list_codecs(void) {
    json_t *codecs = json_array();
    for (size_t i = 0; h5reader_codec_at(i); i++) {
        const h5reader_codec_info *codec = h5reader_codec_at(i);
        json_array_append_new(
            codecs, json_pack("{ss si}", "name", codec->name, "filter_id", codec->filter_id));
    }
    return codecs;
}

static json_t *list_options(void) {
    json_t *options = json_array();
    for (size_t i = 0; h5reader_option_at(i); i++) {
        const h5reader_option_info *option = h5reader_option_at(i);
        json_array_append_new(options, json_pack("{ss ss ss? ss}", "name", option->name, "type",
                                                 option->type, "default", option->default_value,
                                                 "help", option->help));
    }
    return options;
}

static void print_build(const json_t *report) {
    const char *mpi = json_member_text(report, "mpi_version");
    const char *environment = json_member_text(report, "environment");
    printf("h5reader %s\nHDF5 %s, %s\nMPI: %s\nRanks: %d\nH5READER_OPTIONS: %s\n",
           json_member_text(report, "version"), json_member_text(report, "hdf5_version"),
           h5reader_build()->parallel_hdf5 ? "parallel" : "serial", mpi ? mpi : "not in this build",
           rank_count(), environment ? environment : "not set");
}

static void print_info(const json_t *report) {
    size_t i = 0;
    const json_t *each = NULL;
    print_build(report);
    puts("\nBackends:");
    json_array_foreach(json_object_get(report, "backends"), i, each) {
        const char *reason = json_member_text(each, "reason");
        printf("  %-12s %s%s\n", json_member_text(each, "name"),
               reason ? "unavailable: " : "available", reason ? reason : "");
    }
    puts("\nCodecs, with their HDF5 filter ids (other filters need HDF5's plugins):");
    json_array_foreach(json_object_get(report, "codecs"), i, each) {
        printf("  %-12s %d\n", json_member_text(each, "name"),
               (int)json_integer_value(json_object_get(each, "filter_id")));
    }
    puts("\nOptions, with their defaults:");
    json_array_foreach(json_object_get(report, "options"), i, each) {
        const char *value = json_member_text(each, "default");
        printf("  %s=%s  (%s)\n      %s\n", json_member_text(each, "name"), value ? value : "",
               json_member_text(each, "type"), json_member_text(each, "help"));
    }
}

h5reader_status command_info(const arguments *given) {
    json_t *environment = json_text(getenv("H5READER_OPTIONS"));
    h5reader *reader = create_reader(given->options);
    if (!reader) {
        /* Whoever has a bad option needs this list most. */
        print_note("%s", h5reader_error_message());
        unsetenv("H5READER_OPTIONS");
        reader = create_reader(NULL);
    }
    if (!reader) {
        json_decref(environment);
        return h5reader_last_status();
    }
    const h5reader_build_info *build = h5reader_build();
    json_t *report =
        json_pack("{ss ss sb ss? si so so so so}", "version", build->version, "hdf5_version",
                  build->hdf5_version, "parallel_hdf5", build->parallel_hdf5, "mpi_version",
                  build->mpi_version, "ranks", rank_count(), "environment", environment, "backends",
                  list_backends(reader), "codecs", list_codecs(), "options", list_options());
    h5reader_destroy(reader);
    print_report(report, given->json, print_info);
    return H5READER_OK;
}
