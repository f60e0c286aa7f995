/* Any text is either refused with a message, or gives options that lie within their limits. */
#include "base/options.h"
#include "input.h"

#include <string.h>

static void check_accepted(const option_set *parsed) {
    REQUIRE(memchr(parsed->backend, '\0', sizeof parsed->backend));
    REQUIRE(parsed->threads > 0 && parsed->buffer_size > 0 && parsed->max_request > 0);
    REQUIRE(parsed->block_size > 0 && parsed->ranks_per_aggregator > 0);
    REQUIRE(parsed->buffer_size != OPTION_AUTO && parsed->aggregator_cutoff <= 100);
    REQUIRE(parsed->file_system < FILE_SYSTEM_KINDS && parsed->grouping <= GROUPING_UNREFINED);
    size_t cursor = 0;
    const char *key = NULL;
    const char *value = NULL;
    while (options_next_hint(parsed, &cursor, &key, &value)) {
        REQUIRE(*key != '\0' && *value != '\0' && cursor < sizeof parsed->hints);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    option_set parsed;
    options_default(&parsed);
    h5reader_status status = options_parse(&parsed, text);
    if (status == H5READER_OK) {
        check_accepted(&parsed);
    } else {
        REQUIRE(status == H5READER_ERROR_OPTION && strstr(h5reader_error_message(), "option"));
    }
    free(text);
    return 0;
}
