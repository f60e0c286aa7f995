#include "codecs.h"

#include <dlfcn.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GZIP_LEVEL = 4, ZSTD_LEVEL = 3, BLOSC_LEVEL = 5, VALUE_BYTES = 4 };

/* LZ4 and bitshuffle chunks begin with their decoded size and their block size, big-endian. */
enum { HEADER_BYTES = 12, BITSHUFFLE_BLOCK_BYTES = 8192 };

static void write_header(char *out, size_t bytes, size_t block_bytes) {
    memcpy(out, &(uint64_t){htobe64(bytes)}, sizeof(uint64_t));
    memcpy(out + sizeof(uint64_t), &(uint32_t){htobe32((uint32_t)block_bytes)}, sizeof(uint32_t));
}

#if H5READER_HAVE_ZSTD
#include <pthread.h>
#include <zstd.h>

static size_t encode_zstd(const char *values, size_t bytes, char *out, size_t room) {
    return ZSTD_compress(out, room, values, bytes, ZSTD_LEVEL);
}

static pthread_key_t zstd_state;

static void free_zstd_state(void *state) {
    ZSTD_freeDCtx(state);
}

static void create_zstd_key(void) {
    require(pthread_key_create(&zstd_state, free_zstd_state) == 0);
}

static void decode_zstd(const char *stored, size_t stored_bytes, char *out, size_t out_bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_zstd_key);
    if (pthread_getspecific(zstd_state) == NULL) {
        pthread_setspecific(zstd_state, ZSTD_createDCtx());
    }
    require(ZSTD_decompressDCtx(pthread_getspecific(zstd_state), out, out_bytes, stored,
                                stored_bytes) == out_bytes);
}
#endif

#if H5READER_HAVE_LZ4
#include <lz4.h>

/* The chunk is one block, which follows its own length. */
enum { LZ4_START = HEADER_BYTES + sizeof(uint32_t) };

static size_t encode_lz4(const char *values, size_t bytes, char *out, size_t room) {
    int length = LZ4_compress_default(values, out + LZ4_START, (int)bytes, (int)room - LZ4_START);
    write_header(out, bytes, bytes);
    memcpy(out + HEADER_BYTES, &(uint32_t){htobe32((uint32_t)length)}, sizeof(uint32_t));
    return LZ4_START + (size_t)length;
}

static void decode_lz4(const char *stored, size_t stored_bytes, char *out, size_t out_bytes) {
    require(LZ4_decompress_safe(stored + LZ4_START, out, (int)stored_bytes - LZ4_START,
                                (int)out_bytes) == (int)out_bytes);
}
#endif

#if H5READER_HAVE_LZF
#include <lzf.h>

static size_t encode_lzf(const char *values, size_t bytes, char *out, size_t room) {
    return lzf_compress(values, (unsigned)bytes, out, (unsigned)room);
}

static void decode_lzf(const char *stored, size_t stored_bytes, char *out, size_t out_bytes) {
    require(lzf_decompress(stored, (unsigned)stored_bytes, out, (unsigned)out_bytes) == out_bytes);
}
#endif

#if H5READER_HAVE_BLOSC
#include <blosc.h>

static size_t encode_blosc(const char *values, size_t bytes, char *out, size_t room) {
    return (size_t)checked(blosc_compress_ctx(BLOSC_LEVEL, BLOSC_SHUFFLE, VALUE_BYTES, bytes,
                                              values, out, room, "lz4", 0, 1));
}

static void decode_blosc(const char *stored, size_t stored_bytes, char *out, size_t out_bytes) {
    (void)stored_bytes;
    require(blosc_decompress_ctx(stored, out, out_bytes, 1) == (int)out_bytes);
}
#endif

typedef int64_t bitshuffle_call(const void *in, void *out, size_t count, size_t element_bytes,
                                size_t block_elements);
static bitshuffle_call *bitshuffle_compress, *bitshuffle_decompress;

static void load_bitshuffle(void) {
    const char *folder = getenv("HDF5_PLUGIN_PATH");
    char path[4096];
    snprintf(path, sizeof path, "%s/libh5bshuf.so", folder ? folder : H5_DEFAULT_PLUGINDIR);
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (plugin) {
        *(void **)&bitshuffle_compress = dlsym(plugin, "bshuf_compress_lz4");
        *(void **)&bitshuffle_decompress = dlsym(plugin, "bshuf_decompress_lz4");
    }
    if (bitshuffle_compress == NULL || bitshuffle_decompress == NULL) {
        skip_workload("it needs the plugin libh5bshuf.so (Debian: bitshuffle)");
    }
}

static size_t encode_bitshuffle(const char *values, size_t bytes, char *out, size_t room) {
    (void)room;
    write_header(out, bytes, BITSHUFFLE_BLOCK_BYTES);
    return HEADER_BYTES +
           (size_t)checked(bitshuffle_compress(values, out + HEADER_BYTES, bytes / VALUE_BYTES,
                                               VALUE_BYTES, BITSHUFFLE_BLOCK_BYTES / VALUE_BYTES));
}

static void decode_bitshuffle(const char *stored, size_t stored_bytes, char *out,
                              size_t out_bytes) {
    require(bitshuffle_decompress(stored + HEADER_BYTES, out, out_bytes / VALUE_BYTES, VALUE_BYTES,
                                  BITSHUFFLE_BLOCK_BYTES / VALUE_BYTES) ==
            (int64_t)stored_bytes - HEADER_BYTES);
}

typedef struct {
    const char *name;
    H5Z_filter_t id;
    size_t (*encode)(const char *values, size_t bytes, char *out, size_t room);
    chunk_decoder *decode;
    /* As the codec's plugin stores them. The one at `size_place` is the chunk's size; where the
     * plugin stores none, that is one more parameter, which readers of the format ignore. */
    unsigned parameters[7];
    size_t parameter_count, size_place;
} codec;

static const codec known[] = {
#if H5READER_HAVE_ZSTD
    {"zstd", 32015, encode_zstd, decode_zstd, {ZSTD_LEVEL}, 2, 1},
#endif
#if H5READER_HAVE_LZ4
    {"lz4", 32004, encode_lz4, decode_lz4, {0}, 1, 0},
#endif
#if H5READER_HAVE_LZF
    {"lzf", 32000, encode_lzf, decode_lzf, {4, 0x0105}, 3, 2},
#endif
#if H5READER_HAVE_BLOSC
    {"blosc", 32001, encode_blosc, decode_blosc, {2, 2, VALUE_BYTES, 0, BLOSC_LEVEL, 1, 1}, 7, 3},
#endif
    {"bitshuffle", 32008, encode_bitshuffle, decode_bitshuffle, {0, 4, VALUE_BYTES, 0, 2}, 7, 6},
};

/* HDF5 passes a filter no context. */
static const codec *registered;

static size_t run_filter(unsigned flags, size_t parameter_count, const unsigned *parameters,
                         size_t bytes, size_t *room, void **buffer) {
    require(parameter_count == registered->parameter_count);
    bool decoding = (flags & H5Z_FLAG_REVERSE) != 0;
    *room = decoding ? parameters[registered->size_place] : 2 * bytes + KIB;
    char *out = allocate(*room, 1);
    size_t made = *room;
    if (decoding) {
        registered->decode(*buffer, bytes, out, made);
    } else {
        made = registered->encode(*buffer, bytes, out, *room);
    }
    free(*buffer);
    *buffer = out;
    return made;
}

chunk_decoder *register_codec(const char *name) {
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        if (is_named(name, known[index].name)) {
            registered = &known[index];
        }
    }
    if (registered == NULL) {
        skip_workload("this build lacks the codec's library");
    }
    if (registered->decode == decode_bitshuffle) {
        load_bitshuffle();
    }
    checked(H5Zregister(&(H5Z_class2_t){.version = H5Z_CLASS_T_VERS,
                                        .id = registered->id,
                                        .encoder_present = 1,
                                        .decoder_present = 1,
                                        .name = registered->name,
                                        .filter = run_filter}));
    return registered->decode;
}

void add_codec(hid_t creation, const char *name, size_t chunk_bytes) {
    if (is_named(name, "gzip")) {
        checked(H5Pset_shuffle(creation));
        checked(H5Pset_deflate(creation, GZIP_LEVEL));
        return;
    }
    register_codec(name);
    codec sized = *registered;
    sized.parameters[sized.size_place] = (unsigned)chunk_bytes;
    checked(H5Pset_filter(creation, sized.id, H5Z_FLAG_MANDATORY, sized.parameter_count,
                          sized.parameters));
}
