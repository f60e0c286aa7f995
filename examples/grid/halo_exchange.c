#include "halo_exchange.h"

#include "job.h"

#include <limits.h>
#include <string.h>

bool is_halo_cell(const mesh_block *block, size_t cell) {
    for (size_t axis = block->axis_count; axis-- > 0;) {
        const size_t size = block->axes[axis].size;
        if (cell % size == 0 || cell % size == size - 1) {
            return true;
        }
        cell /= size;
    }
    return false;
}

/* Sends the face along an axis, and replaces it with the one from the opposite side. */
static void shift_face(const mesh_block *block, size_t axis, int direction, double *face,
                       size_t count) {
#if H5READER_USE_MPI
    int source = 0;
    int target = 0;
    job_require(job_sum(count > INT_MAX) == 0, "a face is too large for one message");
    MPI_Cart_shift(block->cart, (int)axis, direction, &source, &target);
    MPI_Sendrecv_replace(face, (int)count, MPI_DOUBLE, target, 0, source, 0, block->cart,
                         MPI_STATUS_IGNORE);
#else
    /* The only block is its own neighbour. */
    (void)block, (void)axis, (void)direction, (void)face, (void)count;
#endif
}

static void exchange_face(const mesh_block *block, size_t axis, int direction, double *cells) {
    size_t run = 1;
    for (size_t later = axis + 1; later < block->axis_count; later++) {
        run *= block->axes[later].size;
    }
    const size_t size = block->axes[axis].size;
    const size_t run_count = block->cell_count / size / run;
    const size_t sent = direction > 0 ? size - 2 : 1;
    const size_t received = direction > 0 ? 0 : size - 1;
    double *face = job_allocate(run_count * run, sizeof *face);
    for (size_t i = 0; i < run_count; i++) {
        memcpy(&face[i * run], &cells[(i * size + sent) * run], run * sizeof *face);
    }
    shift_face(block, axis, direction, face, run_count * run);
    for (size_t i = 0; i < run_count; i++) {
        memcpy(&cells[(i * size + received) * run], &face[i * run], run * sizeof *face);
    }
    free(face);
}

/* A face includes the halos of earlier axes, which carries the corners along. */
void exchange_halo(const mesh_block *block, double *cells) {
    for (size_t axis = 0; axis < block->axis_count; axis++) {
        exchange_face(block, axis, +1, cells);
        exchange_face(block, axis, -1, cells);
    }
}
