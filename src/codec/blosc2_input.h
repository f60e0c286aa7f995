/* Fetches just those parts of a stored Blosc2 frame that c-blosc2 will look at. A frame is a
 * header, its chunks, and then an index and a trailer. A chunk is a header, the start of each
 * block, and the blocks. Any frame but the usual one, of one chunk with large blocks, is fetched
 * whole. */
#ifndef H5READER_CODEC_BLOSC2_INPUT_H
#define H5READER_CODEC_BLOSC2_INPUT_H

#include <h5reader/codec.h>

typedef struct {
    const h5reader_decoding *job;
    bool is_whole;              /* all is fetched; the rest is set only if not */
    const unsigned char *chunk; /* within the job's `in` */
    size_t chunk_bytes, decoded_bytes, block_bytes;
} frame_input;

/* All but the blocks. */
h5reader_status frame_fetch_outline(frame_input *f, const h5reader_decoding *job);
h5reader_status frame_fetch_block(frame_input *f, size_t block);
h5reader_status frame_fetch_whole(frame_input *f);

#endif
