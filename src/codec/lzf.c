/* h5py's LZF filter: one LZF stream. */
#include "codec/built_in.h"

#if H5READER_HAVE_LZF
#include <errno.h>
#include <limits.h>
#include <lzf.h>

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    (void)state;
    /* liblzf reads its first byte before it looks at the length. */
    if (job->in_bytes == 0 || job->in_bytes > UINT_MAX) {
        return fail_corrupt("LZF");
    }
    result->bytes = lzf_decompress(job->in, (unsigned)job->in_bytes, job->out,
                                   (unsigned)smaller(job->out_capacity, UINT_MAX));
    if (result->bytes == 0) {
        return errno == E2BIG ? fail_too_large("LZF", job) : fail_corrupt("LZF");
    }
    return H5READER_OK;
}

const h5reader_codec lzf_codec = {.struct_size = sizeof(h5reader_codec), .decode = decode};
#endif
