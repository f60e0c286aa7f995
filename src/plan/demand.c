#include "plan/demand.h"

enum { MOST_BINS = 1024, FEWEST_BINS = 256, BINS_A_RANK = 64 };

/* Positions stay below twice this, so they never overflow. */
#define FARTHEST ((uint64_t)1 << 62)

void demand_clear(demand *d) {
    memset(d, 0, offsetof(demand, counts));
    d->least_digest = UINT64_MAX;
}

/* Chunks lie anywhere, but usually follow their dataset's header. A wrong guess costs only time. */
track_place place_in_file(const geometry *g, uint64_t address) {
    return (track_place){.origin = address % FARTHEST,
                         .spacing = clamped(FARTHEST / larger(g->unit_count, 1), 1, g->unit_bytes),
                         .is_in_file = true};
}

/* One track is kept for the file's. Further shapes share the others, which is harmless. */
static uint32_t find_track(demand *d, uint64_t shape) {
    uint32_t by_shape[MOST_TRACKS];
    size_t shapes = 0;
    for (uint32_t i = 0; i < d->track_count; i++) {
        if (d->tracks[i].shape == shape) {
            return i;
        }
        by_shape[shapes] = i;
        shapes += d->tracks[i].shape != 0;
    }
    if (shape != 0 && shapes == MOST_TRACKS - 1) {
        return by_shape[shape % shapes];
    }
    d->tracks[d->track_count].shape = shape;
    return (uint32_t)d->track_count++;
}

uint32_t demand_file_track(demand *d) {
    uint32_t track = find_track(d, 0);
    d->tracks[track].datasets = d->tracks[track].bytes_a_position = 1;
    return track;
}

track_place demand_place_by_shape(demand *d, const geometry *g) {
    uint64_t shape = HASH_SEED;
    for (size_t k = 0; k < g->axis_count; k++) {
        shape = hash_number(shape, g->grid[k]);
    }
    uint32_t track = find_track(d, shape | 1);
    track_demand *t = &d->tracks[track];
    t->bytes_a_position = saturating_sum(t->bytes_a_position, g->unit_bytes);
    return (track_place){.track = track, .turn = (uint32_t)t->datasets++, .spacing = 1};
}

/* Few ranks have few aggregators, and coarse bins keep their messages short. */
void demand_size_bins(demand *d, int rank_count) {
    d->bin_count = smaller(clamped(BINS_A_RANK * (uint64_t)rank_count, FEWEST_BINS, MOST_BINS),
                           MOST_DEMAND_BINS / larger(d->track_count, 1));
    memset(d->counts, 0, d->track_count * d->bin_count * sizeof *d->counts);
}

size_t demand_size(const demand *d) {
    return offsetof(demand, counts) + d->track_count * d->bin_count * sizeof *d->counts;
}

/* The width is the least power of two at which the bounds fit the bins. So it only grows as the
 * bounds do, and each old bin then lies within one new one. */
histogram histogram_of(const demand *d, size_t track) {
    histogram h = {.bounds = d->tracks[track].bounds, .counts = d->counts + track * d->bin_count};
    for (; h.bounds.end > 0; h.width_bits++) {
        h.bins = ((h.bounds.end - 1) >> h.width_bits) - (h.bounds.begin >> h.width_bits) + 1;
        if (h.bins <= d->bin_count) {
            break;
        }
    }
    return h;
}

static size_t bin_of(const histogram *h, uint64_t position) {
    return (position >> h->width_bits) - (h->bounds.begin >> h->width_bits);
}

uint64_t bin_begin(const histogram *h, size_t bin) {
    if (bin >= h->bins) {
        return h->bounds.end;
    }
    return larger(((h->bounds.begin >> h->width_bits) + bin) << h->width_bits, h->bounds.begin);
}

static h5reader_range hull(h5reader_range a, h5reader_range b) {
    if (a.end == 0 || b.end == 0) {
        return a.end == 0 ? b : a;
    }
    return (h5reader_range){smaller(a.begin, b.begin), larger(a.end, b.end)};
}

static void add_to(uint64_t *sum, uint64_t amount) {
    *sum = saturating_sum(*sum, amount);
}

static void add_counts(uint64_t *counts, const histogram *h, const histogram *finer) {
    for (size_t bin = 0; bin < finer->bins; bin++) {
        add_to(&counts[bin_of(h, bin_begin(finer, bin))], finer->counts[bin]);
    }
}

static histogram widen(demand *d, size_t track, h5reader_range bounds) {
    histogram old = histogram_of(d, track);
    d->tracks[track].bounds = hull(old.bounds, bounds);
    histogram h = histogram_of(d, track);
    if (old.bins > 0 && (h.width_bits != old.width_bits || bin_of(&h, old.bounds.begin) != 0)) {
        uint64_t moved[MOST_BINS];
        uint64_t *counts = d->counts + track * d->bin_count;
        old.counts = memcpy(moved, counts, old.bins * sizeof *counts);
        memset(counts, 0, old.bins * sizeof *counts);
        add_counts(counts, &h, &old);
    }
    return h;
}

typedef struct {
    histogram bins;
    uint64_t *counts;
    track_place place;
    uint64_t unit_bytes;
} tally;

/* Counts `units` that start with unit `first`. */
static void count_units(const tally *t, uint64_t first, uint64_t units) {
    add_to(&t->counts[bin_of(&t->bins, t->place.origin + first * t->place.spacing)],
           saturating_product(units, t->unit_bytes));
}

/* The first unit of the bin after that of `unit`. */
static uint64_t end_of_bin(const tally *t, uint64_t unit) {
    size_t bin = bin_of(&t->bins, t->place.origin + unit * t->place.spacing);
    return divide_up(bin_begin(&t->bins, bin + 1) - t->place.origin, t->place.spacing);
}

static void count_by_run(const tally *t, const axis *a) {
    for (uint64_t run = 0; run < a->count; run++) {
        for (uint64_t begin = axis_start(a, run), end = axis_end(a, run); begin < end;) {
            uint64_t stop = smaller(end, end_of_bin(t, begin));
            count_units(t, begin, stop - begin);
            begin = stop;
        }
    }
}

static void count_by_bin(const tally *t, const region *units, uint64_t end) {
    for (uint64_t counted = 0, size = region_size(units); counted < size;) {
        uint64_t first = region_index_at(units, counted);
        uint64_t through_bin = region_count_before(units, smaller(end_of_bin(t, first), end));
        count_units(t, first, through_bin - counted);
        counted = through_bin;
    }
}

void demand_add(demand *d, rank_demand *own, track_place place, const geometry *g,
                const footprint *f) {
    const region *units = &f->units;
    uint64_t end = region_index_at(units, region_size(units) - 1) + 1;
    h5reader_range bounds = {place.origin + region_index_at(units, 0) * place.spacing,
                             place.origin + end * place.spacing};
    tally t = {widen(d, place.track, bounds), d->counts + place.track * d->bin_count, place,
               g->unit_bytes};
    /* A bin costs two searches, and a run one division. */
    if (units->axis_count == 1 && units->axes[0].count <= 8 * t.bins.bins) {
        count_by_run(&t, units->axes);
    } else {
        count_by_bin(&t, units, end);
    }
    track_demand *track = &d->tracks[place.track];
    region outer = {.axis_count = units->axis_count - 1, .axes = units->axes};
    add_to(&track->runs, region_size(&outer) * units->axes[outer.axis_count].count);
    add_to(&track->element_bytes, saturating_product(f->size, g->element_bytes));
    add_to(&track->filtered_bytes,
           g->filtered ? saturating_product(region_size(units), g->unit_bytes) : 0);
    d->largest_element = larger(d->largest_element, g->element_bytes);

    uint64_t digest = hash_number(hash_number(own->digest, place.origin), f->size);
    digest = hash_number(digest, region_index_at(&f->elements, 0));
    own->digest = hash_number(digest, region_index_at(&f->elements, f->size - 1)) | 1;
    own->bounds[place.track] = hull(own->bounds[place.track], bounds);
}

void demand_end_rank(demand *d, const rank_demand *own) {
    for (size_t i = 0; i < d->track_count; i++) {
        add_to(&d->tracks[i].spans, own->bounds[i].end - own->bounds[i].begin);
    }
    if (own->digest != 0) {
        d->ranks++;
        d->least_digest = smaller(d->least_digest, own->digest);
        d->most_digest = larger(d->most_digest, own->digest);
    }
}

void demand_merge(demand *d, const demand *other) {
    d->ranks += other->ranks;
    d->least_digest = smaller(d->least_digest, other->least_digest);
    d->most_digest = larger(d->most_digest, other->most_digest);
    d->largest_element = larger(d->largest_element, other->largest_element);
    for (size_t i = 0; i < d->track_count; i++) {
        histogram added = histogram_of(other, i);
        histogram h = widen(d, i, added.bounds);
        add_counts(d->counts + i * d->bin_count, &h, &added);
        add_to(&d->tracks[i].runs, other->tracks[i].runs);
        add_to(&d->tracks[i].spans, other->tracks[i].spans);
        add_to(&d->tracks[i].element_bytes, other->tracks[i].element_bytes);
        add_to(&d->tracks[i].filtered_bytes, other->tracks[i].filtered_bytes);
    }
}
