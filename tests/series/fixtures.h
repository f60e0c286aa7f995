/* Small series in each layout, and look-ups that assert their success. */
#ifndef TESTS_SERIES_FIXTURES_H
#define TESTS_SERIES_FIXTURES_H

#include "support.h"

#include <h5reader/series.h>

#define OPTIONS(...) \
    (&(h5reader_series_options){.struct_size = sizeof(h5reader_series_options), __VA_ARGS__})

/* Collective. Each series has a reader of its own. The first may give NULL; the second never. */
h5reader_series *try_series(const char *path, const h5reader_series_options *options);
h5reader_series *test_series(const char *path, const h5reader_series_options *options);

double number_at(const h5reader_series *series, int64_t step, const char *object, const char *name);
h5reader_step_value_info info_at(const h5reader_series *series, int64_t step, const char *object,
                                 const char *name);
bool varies(const h5reader_series *series, const char *object, const char *name);
int64_t step_near(const h5reader_series *series, double time);

/* The status of reading a value as numbers. */
h5reader_status status_at(const h5reader_series *series, int64_t step, const char *object,
                          const char *name);

/* `expected` is the strings with a space between them. */
void assert_text_at(const h5reader_series *series, int64_t step, const char *object,
                    const char *name, const char *expected);

void assert_steps(const h5reader_series *series, const char *layout, const int64_t *steps,
                  size_t count);

/* Collective. An element of a step's dataset, by its row-major place. */
double dataset_element(h5reader_series *series, int64_t step, const char *object, size_t place);

/* Makes the object a group if it is missing. */
void write_number(hid_t parent, const char *object, const char *name, double value);

/* In the order of their names, 100 would come first.
 *
 * A step has `time` (half its number), `timeUnitSI` (4) and `dt` (0.5); `checkpoint`, unless it is
 * step 20; the record "meshes/E" with `axisLabels` (y x) and `unitDimension`; the dataset
 * "meshes/E/x" of MESH_CELLS, counting up from the step's number; and the small dataset "energy",
 * minus that number. The root has `author`. */
enum { OPENPMD_STEP_COUNT = 3, MESH_CELLS = 200 };
extern const int64_t openpmd_steps[OPENPMD_STEP_COUNT];
hid_t create_openpmd(const char *path);
void write_openpmd_step(hid_t file, int64_t step);
void write_openpmd(const char *path);

/* Collective. Writes the same steps as NAME_<six digits>.h5, and gives their pattern. */
const char *openpmd_files(const char *name);

/* The elements "particles/position" (steps 0, 10, 20, 30 at times 0, 1, 2, 3; rows of MESH_CELLS,
 * counting up over all rows), "observables/energy" (steps 10, 25, 40 at times 1, 2.5, 4, as
 * increments; values -1, -2, -3) and "observables/volume" (all six steps, unsorted; always 8). */
void write_h5md(const char *path);

#endif
