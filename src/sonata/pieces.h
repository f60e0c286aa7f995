/* A piece is what one group gives to one column of a read: stored values, or else those of the type
 * table and the default. */
#ifndef H5READER_SONATA_PIECES_H
#define H5READER_SONATA_PIECES_H

#include "sonata/groups.h"

typedef struct {
    const h5reader_column *request; /* whose width and stride are not 0 */
    const sonata_part *part;        /* NULL if the group lacks the column */
    const sonata_group_rows *rows;
    uint64_t *codes; /* of a library column, as stored */
    h5reader_selection *entries;
    void *packed; /* values on their way to the output; NULL if they are read into it */
    bool holds_strings;
} sonata_piece;

/* Makes the piece's buffers and, if it has a part, its `read`. */
h5reader_status sonata_prepare_piece(sonata_piece *piece, uint64_t selected, h5reader_read *read);

/* In place of that, for a piece with no part: looks up each row's type. */
h5reader_status sonata_fill_from_types(const h5reader_population *population,
                                       const sonata_column *column, const int64_t *type_ids,
                                       sonata_piece *piece);

/* After that read, for a piece with a library: checks its codes, and either converts them or, if
 * strings are wanted, makes `entries` and the `read` of the library. */
h5reader_status sonata_decode_piece(const char *where, sonata_piece *piece, h5reader_read *read);

/* Cannot fail, so it comes last: the output never holds a string of a call that failed. */
void sonata_deliver_piece(sonata_piece *piece);
void sonata_free_piece(sonata_piece *piece);

#endif
