/* HDF5's checksum filter: the data, then its Fletcher-32 sum. */
#include "codec/built_in.h"

enum { CHECKSUM_BYTES = 4, WORDS_BETWEEN_FOLDS = 65536 };

/* Modulo 65535, except that only 0 gives 0. */
static uint64_t fold(uint64_t sum) {
    return sum == 0 ? 0 : (sum - 1) % 65535 + 1;
}

uint32_t fletcher32(const unsigned char *data, size_t bytes) {
    uint64_t low = 0;
    uint64_t high = 0;
    for (size_t word = 0; word < bytes / 2;) {
        for (size_t end = smaller(word + WORDS_BETWEEN_FOLDS, bytes / 2); word < end; word++) {
            low += (uint64_t)data[2 * word] << 8 | data[2 * word + 1];
            high += low;
        }
        low = fold(low);
        high = fold(high);
    }
    if (bytes % 2 == 1) {
        low += (uint64_t)data[bytes - 1] << 8;
        high += low;
    }
    return (uint32_t)(fold(high) << 16 | fold(low));
}

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    (void)state;
    if (job->in_bytes < CHECKSUM_BYTES) {
        return FAIL(H5READER_ERROR_FORMAT, "it is too short to hold its checksum");
    }
    *result = (h5reader_decoded){job->in, job->in_bytes - CHECKSUM_BYTES};
    const unsigned char *tail = job->in + result->bytes;
    uint32_t stored =
        tail[0] | (uint32_t)tail[1] << 8 | (uint32_t)tail[2] << 16 | (uint32_t)tail[3] << 24;
    uint32_t sum = fletcher32(job->in, result->bytes);
    uint32_t before_hdf5_1_6_3 = (sum & 0x00ff00ffU) << 8 | (sum >> 8 & 0x00ff00ffU);
    if (stored != sum && stored != before_hdf5_1_6_3) {
        return FAIL(H5READER_ERROR_FORMAT, "its Fletcher-32 checksum does not match");
    }
    return H5READER_OK;
}

const h5reader_codec fletcher32_codec = {.struct_size = sizeof(h5reader_codec), .decode = decode};
