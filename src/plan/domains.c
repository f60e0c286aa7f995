#include "plan/domains.h"

#include "base/memory.h"
#include "plan/aggregator_count.h"

enum {
    MOST_BINS = 1024,
    FEWEST_BINS = 16,
    BINS_A_BATCH = 1900,
    /* Every rank holds every domain's edges, so their number must not follow the ranks for ever. */
    MOST_AUTOMATIC_AGGREGATORS = 4096
};

/* One read's part of the demand. */
typedef struct {
    h5reader_range bounds;
    uint64_t width; /* of a bin, in units */
    size_t bins;
    uint64_t *counts;
} histogram;

static histogram histogram_of(const demand *d, size_t read) {
    histogram h = {.width = 1, .counts = d->counts + read * d->bin_count};
    if (d->bounds[2 * read + 1] > 0) {
        h.bounds = (h5reader_range){INT64_MAX - d->bounds[2 * read], d->bounds[2 * read + 1]};
        h.width = divide_up(h.bounds.end - h.bounds.begin, d->bin_count);
        h.bins = divide_up(h.bounds.end - h.bounds.begin, h.width);
    }
    return h;
}

static uint64_t bin_begin(const histogram *h, size_t bin) {
    return smaller(h->bounds.begin + bin * h->width, h->bounds.end);
}

static double histogram_total(const histogram *h) {
    double total = 0;
    for (size_t bin = 0; bin < h->bins; bin++) {
        total += (double)h->counts[bin];
    }
    return total;
}

static bool starts_stretch(const histogram *h, size_t bin) {
    return h->counts[bin] > 0 && (bin == 0 || h->counts[bin - 1] == 0);
}

static size_t count_stretches(const histogram *h) {
    size_t stretches = 0;
    for (size_t bin = 0; bin < h->bins; bin++) {
        stretches += starts_stretch(h, bin);
    }
    return stretches;
}

h5reader_status demand_create(demand *d, size_t read_count) {
    size_t bins = clamped(BINS_A_BATCH / larger(read_count, 1), FEWEST_BINS, MOST_BINS);
    *d = (demand){.read_count = read_count,
                  .bin_count = bins,
                  .bounds_length = 2 * read_count,
                  .counts_length = read_count * bins + 1};
    d->bounds = allocate_zeroed(d->bounds_length + d->counts_length, sizeof(uint64_t));
    TRY(allocated(d->bounds));
    d->counts = d->bounds + d->bounds_length;
    return H5READER_OK;
}

void demand_free(demand *d) {
    free(d->bounds);
}

void demand_widen(demand *d, size_t read, const footprint *f) {
    if (f->size > 0) {
        uint64_t *bounds = d->bounds + 2 * read;
        bounds[0] = larger(bounds[0], INT64_MAX - region_index_at(&f->units, 0));
        bounds[1] = larger(bounds[1], region_index_at(&f->units, region_size(&f->units) - 1) + 1);
    }
}

static void count_by_run(const histogram *h, const axis *a) {
    for (uint64_t run = 0; run < a->count; run++) {
        uint64_t begin = axis_start(a, run);
        uint64_t end = axis_end(a, run);
        for (size_t bin = (begin - h->bounds.begin) / h->width; begin < end; bin++) {
            uint64_t stop = smaller(end, bin_begin(h, bin + 1));
            h->counts[bin] += stop - begin;
            begin = stop;
        }
    }
}

static void count_by_bin(const histogram *h, const region *units) {
    for (uint64_t counted = 0, size = region_size(units); counted < size;) {
        size_t bin = (region_index_at(units, counted) - h->bounds.begin) / h->width;
        uint64_t through_bin = region_count_before(units, bin_begin(h, bin + 1));
        h->counts[bin] += through_bin - counted;
        counted = through_bin;
    }
}

void demand_count(demand *d, size_t read, const footprint *f) {
    if (f->size == 0) {
        return;
    }
    histogram h = histogram_of(d, read);
    const region *units = &f->units;
    /* A bin costs two searches, and a run one division. */
    if (units->axis_count == 1 && units->axes[0].count <= 8 * h.bins) {
        count_by_run(&h, units->axes);
    } else {
        count_by_bin(&h, units);
    }
    region outer = {.axis_count = units->axis_count - 1, .axes = units->axes};
    d->counts[d->counts_length - 1] += region_size(&outer) * units->axes[outer.axis_count].count;
}

static workload summarise(const demand *d, const geometry *const *datasets, const policy *rules) {
    workload w = {0};
    double touched_bytes = 0;
    for (size_t read = 0; read < d->read_count; read++) {
        histogram h = histogram_of(d, read);
        double unit_bytes = (double)datasets[read]->unit_bytes;
        double wanted = histogram_total(&h) * unit_bytes;
        double touched = 0;
        for (size_t bin = 0; bin < h.bins; bin++) {
            touched += h.counts[bin] > 0 ? (double)h.width * unit_bytes : 0;
        }
        if (datasets[read]->chunked && wanted > touched) {
            wanted = touched; /* ranks that share a chunk each counted all of it */
        }
        w.reads += h.bins > 0;
        w.wanted_bytes += wanted;
        w.decoded_bytes += datasets[read]->filtered ? wanted : 0;
        touched_bytes += touched;
    }
    double runs = (double)d->counts[d->counts_length - 1];
    double with_holes = w.wanted_bytes + runs * (double)rules->max_gap;
    w.read_bytes = with_holes < touched_bytes ? with_holes : touched_bytes;
    w.requests = with_holes < touched_bytes ? runs : 0;
    w.runs = w.reads > 0 ? runs / w.reads : 0;
    return w;
}

/* Also gives the part of the wanted bytes that each domain but the last should hold. */
static size_t choose_count(const demand *d, const workload *w, const job_shape *job, double *part) {
    const option_set *o = job->settings;
    size_t most =
        clamped((uint64_t)job->rank_count / o->ranks_per_aggregator, 1, MOST_AUTOMATIC_AGGREGATORS);
    double volumes = w->wanted_bytes / (double)o->bytes_per_aggregator;
    size_t count = 1;
    if (o->aggregators != OPTION_AUTO) {
        count = smaller(o->aggregators, (uint64_t)job->rank_count);
    } else if (o->grouping == GROUPING_COST) {
        count = cheapest_aggregator_count(w, job, most);
    } else if (o->grouping == GROUPING_UNREFINED) {
        for (size_t read = 0; read < d->read_count; read++) {
            histogram h = histogram_of(d, read);
            count = clamped(count_stretches(&h), count, most);
        }
    } else {
        while (count < most && (double)count < volumes) {
            count++;
        }
    }
    bool by_volume = o->grouping == GROUPING_VOLUME || o->grouping == GROUPING_CONTIGUOUS;
    *part = 1 / (by_volume && volumes > 0 && volumes <= (double)count ? volumes : (double)count);
    return count;
}

/* The start of the next hole from `bin` on, if no more than `slack` units come before it. */
static uint64_t next_hole(const histogram *h, size_t bin, double slack, uint64_t otherwise) {
    for (; bin < h->bins && h->counts[bin] > 0; bin++) {
        slack -= (double)h->counts[bin];
    }
    return slack >= 0 ? bin_begin(h, bin) : otherwise;
}

static void cut_by_weight(const histogram *h, double part, bool at_holes, size_t count,
                          uint64_t *edges) {
    double share = histogram_total(h) * part;
    double before = 0;
    size_t bin = 0;
    for (size_t i = 1; i < count; i++) {
        double target = share * (double)i;
        for (; bin < h->bins && before + (double)h->counts[bin] <= target; bin++) {
            before += (double)h->counts[bin];
        }
        edges[i] = bin_begin(h, bin);
        if (bin < h->bins && target > before) {
            double width = (double)(bin_begin(h, bin + 1) - edges[i]);
            edges[i] += (uint64_t)(width * (target - before) / (double)h->counts[bin] + 0.5);
        }
        if (at_holes && bin < h->bins && (target > before || !starts_stretch(h, bin))) {
            edges[i] = next_hole(h, bin, share + target - before, edges[i]);
        }
    }
}

static void cut_by_stretch(const histogram *h, size_t count, uint64_t *edges) {
    size_t stretches = count_stretches(h);
    size_t next = 1;
    for (size_t bin = 0, stretch = 0; bin < h->bins; bin++) {
        if (starts_stretch(h, bin)) {
            for (; next <= stretch * count / stretches; next++) {
                edges[next] = bin_begin(h, bin);
            }
            stretch++;
        }
    }
    for (; next < count; next++) {
        edges[next] = h->bounds.end;
    }
}

static void align_edges(const histogram *h, const geometry *g, uint64_t block_bytes, size_t count,
                        uint64_t *edges) {
    edges[0] = h->bounds.begin;
    edges[count] = h->bounds.end;
    for (size_t i = 1; i < count; i++) {
        uint64_t edge = smaller(edges[i], h->bounds.end);
        uint64_t down = geometry_align_down(g, edge, block_bytes);
        uint64_t up = geometry_align_up(g, edge, block_bytes);
        uint64_t nearest = edge < h->bounds.end && edge - down <= up - edge ? down : up;
        edges[i] = clamped(nearest, edges[i - 1], h->bounds.end);
    }
}

static size_t count_occupied(const domains *d, size_t read_count) {
    size_t occupied = 0;
    for (size_t aggregator = 0; aggregator < d->count; aggregator++) {
        bool has_work = false;
        for (size_t read = 0; read < read_count && !has_work; read++) {
            h5reader_range domain = domain_of(d, read, aggregator);
            has_work = domain.begin < domain.end;
        }
        occupied += has_work;
    }
    return occupied;
}

h5reader_status domains_create(domains *out, const demand *d, const geometry *const *datasets,
                               const job_shape *job) {
    workload w = summarise(d, datasets, job->rules);
    double part = 1;
    size_t count = choose_count(d, &w, job, &part);
    *out = (domains){.count = count,
                     .fit_one_buffer = w.wanted_bytes <= (double)job->rules->buffer_size,
                     .edges = allocate(d->read_count * (count + 1), sizeof(uint64_t))};
    TRY(allocated(out->edges));
    uint64_t grouping = job->settings->grouping;
    for (size_t read = 0; read < d->read_count; read++) {
        histogram h = histogram_of(d, read);
        uint64_t *edges = out->edges + read * (count + 1);
        if (grouping == GROUPING_UNREFINED) {
            cut_by_stretch(&h, count, edges);
        } else {
            bool at_holes = grouping == GROUPING_CONTIGUOUS || grouping == GROUPING_HYBRID;
            cut_by_weight(&h, part, at_holes, count, edges);
        }
        align_edges(&h, datasets[read], job->rules->block_bytes, count, edges);
    }
    out->occupied = count_occupied(out, d->read_count);
    return H5READER_OK;
}

void domains_free(domains *d) {
    free(d->edges);
}
