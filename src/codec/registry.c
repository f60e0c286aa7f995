#include "codec/registry.h"

#include "base/locks.h"
#include "codec/built_in.h"

#include <pthread.h>
#include <stdatomic.h>

enum { LARGEST_FILTER_ID = 65535 };

static codec_entry entries[MOST_CODECS];
static atomic_size_t entry_count;
static size_t built_in_count;

static void append(int filter_id, const char *name, const h5reader_codec *table, void *context) {
    size_t index = atomic_load(&entry_count);
    codec_entry *entry = &entries[index];
    *entry = (codec_entry){.info = {filter_id, entry->name}, .index = index, .context = context};
    memcpy(entry->name, name, strlen(name) + 1);
    memcpy(&entry->table, table, smaller(table->struct_size, sizeof *table));
    atomic_store(&entry_count, index + 1);
}

/* The ids are those that The HDF Group has assigned. */
static void append_built_in(void) {
    append(1, "gzip", &gzip_codec, NULL);
    append(2, "shuffle", &shuffle_codec, NULL);
    append(3, "fletcher32", &fletcher32_codec, NULL);
#if H5READER_HAVE_LZF
    append(32000, "lzf", &lzf_codec, NULL);
#endif
#if H5READER_HAVE_BLOSC
    append(32001, "blosc", &blosc_codec, NULL);
#endif
#if H5READER_HAVE_LZ4
    append(32004, "lz4", &lz4_codec, NULL);
#endif
    append(32008, "bitshuffle", &bitshuffle_codec, NULL);
#if H5READER_HAVE_ZSTD
    append(32015, "zstd", &zstd_codec, NULL);
#endif
#if H5READER_HAVE_BLOSC2
    append(32026, "blosc2", &blosc2_frame_codec, NULL);
#endif
    built_in_count = atomic_load(&entry_count);
}

static size_t count_entries(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, append_built_in);
    return atomic_load(&entry_count);
}

/* The newest comes first, so that a user's codec hides a built-in one. */
const codec_entry *codec_for_filter(int filter_id) {
    for (size_t i = count_entries(); i-- > 0;) {
        if (entries[i].info.filter_id == filter_id) {
            return &entries[i];
        }
    }
    return NULL;
}

const h5reader_codec_info *h5reader_codec_at(size_t index) {
    for (size_t i = 0; i < count_entries(); i++) {
        if (codec_for_filter(entries[i].info.filter_id) == &entries[i] && index-- == 0) {
            return &entries[i].info;
        }
    }
    return NULL;
}

static h5reader_status check_registration(int filter_id, const char *name,
                                          const h5reader_codec *codec) {
    if (name == NULL || name[0] == '\0' || strlen(name) >= CODEC_NAME_CAPACITY) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a codec's name has 1 to %d bytes, unlike '%s'",
                    CODEC_NAME_CAPACITY - 1, name != NULL ? name : "(NULL)");
    }
    if (filter_id < 1 || filter_id > LARGEST_FILTER_ID) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a filter id lies between 1 and %d, unlike %d",
                    LARGEST_FILTER_ID, filter_id);
    }
    if (codec == NULL || codec->struct_size < offsetof(h5reader_codec, create_state) ||
        codec->decode == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "codec '%s' needs a struct_size and decode", name);
    }
    const codec_entry *earlier = codec_for_filter(filter_id);
    if (earlier != NULL && earlier->index >= built_in_count) {
        return FAIL(H5READER_ERROR_ARGUMENT, "codec '%s' is already registered for filter %d",
                    earlier->name, filter_id);
    }
    return count_entries() < MOST_CODECS
               ? H5READER_OK
               : FAIL(H5READER_ERROR_LIMIT, "there is room for %d codecs", MOST_CODECS);
}

h5reader_status h5reader_register_codec(int filter_id, const char *name,
                                        const h5reader_codec *codec, void *context) {
    lock_take(LOCK_REGISTRY);
    h5reader_status status = check_registration(filter_id, name, codec);
    if (status == H5READER_OK) {
        append(filter_id, name, codec, context);
    }
    lock_release(LOCK_REGISTRY);
    return status;
}
