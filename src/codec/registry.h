/* The codecs, by HDF5 filter id. */
#ifndef H5READER_CODEC_REGISTRY_H
#define H5READER_CODEC_REGISTRY_H

#include <h5reader/codec.h>

enum { MOST_CODECS = 48, CODEC_NAME_CAPACITY = 32 };

/* An entry never changes or moves once it is registered. */
typedef struct {
    h5reader_codec_info info;
    size_t index; /* below MOST_CODECS */
    h5reader_codec table;
    void *context;
    char name[CODEC_NAME_CAPACITY];
} codec_entry;

/* NULL if there is none. */
const codec_entry *codec_for_filter(int filter_id);

#endif
