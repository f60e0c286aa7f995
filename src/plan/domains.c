#include "plan/domains.h"

#include "base/memory.h"

#include <math.h>

/* Every rank holds each track's edges, so their number must not follow the ranks for ever. */
enum { MOST_AUTOMATIC_AGGREGATORS = 4096 };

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

static workload summarise_track(const demand *d, size_t track, const job_model *job) {
    const policy *rules = job->rules;
    const track_demand *t = &d->tracks[track];
    histogram h = histogram_of(d, track);
    if (h.bins == 0) {
        return (workload){0};
    }
    double touched = 0;
    for (size_t bin = 0; bin < h.bins; bin++) {
        touched += h.counts[bin] > 0 ? (double)(bin_begin(&h, bin + 1) - bin_begin(&h, bin)) : 0;
    }
    touched *= (double)t->bytes_a_position;
    double alike = d->least_digest == d->most_digest ? (double)d->ranks : 1;
    double units = histogram_total(&h); /* ranks that share a unit each counted all of it */
    double distinct = fmin(units / alike, touched);
    double runs = (double)t->runs * distinct / units;
    double with_holes = distinct + runs * (double)rules->max_gap;
    double sent = (double)t->element_bytes;
    double read_bytes = fmin(with_holes, touched);
    /* Options that set the aggregators or their grouping cut every dataset as finely as they can.
     */
    bool is_modelled =
        job->settings->grouping == GROUPING_COST && job->settings->aggregators == OPTION_AUTO;
    double least_piece = (double)larger(is_modelled ? 4 * break_even_bytes(&rules->costs) : 0,
                                        larger(rules->block_bytes, 1));
    return (workload){.datasets = (double)t->datasets,
                      .pieces = read_bytes / (double)t->datasets / least_piece,
                      .runs = (double)t->runs / (double)t->datasets,
                      .spans = (double)t->spans / (double)(h.bounds.end - h.bounds.begin),
                      .copies = fmax(alike, sent / distinct),
                      .sent_bytes = sent,
                      .wanted_bytes = fmax(sent, distinct),
                      .read_bytes = read_bytes,
                      .requests = with_holes < touched ? runs : 0,
                      .decoded_bytes = (double)t->filtered_bytes * distinct / units};
}

static workload summarise(const demand *d, const job_model *job) {
    workload all = {.ranks = (double)d->ranks};
    double distinct = 0;
    for (size_t track = 0; track < d->track_count; track++) {
        workload w = summarise_track(d, track, job);
        all.datasets += w.datasets;
        all.pieces = fmax(all.pieces, w.pieces);
        all.runs = fmax(all.runs, w.runs);
        all.spans = fmax(all.spans, w.spans);
        all.sent_bytes += w.sent_bytes;
        all.wanted_bytes += w.wanted_bytes;
        all.read_bytes += w.read_bytes;
        all.requests += w.requests;
        all.decoded_bytes += w.decoded_bytes;
        distinct += w.sent_bytes / fmax(w.copies, 1);
    }
    all.copies = distinct > 0 ? all.sent_bytes / distinct : 1;
    return all;
}

/* Also gives the part of the wanted bytes that each domain but the last should hold. */
static size_t choose_count(const demand *d, const workload *w, const job_model *job, double *part) {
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
        for (size_t track = 0; track < d->track_count; track++) {
            histogram h = histogram_of(d, track);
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

/* Columns that are cut alike share their orders, so each is cut among all the aggregators unless
 * its pieces would be too short to pay for their requests. */
static track_domains deal_track(const domains *d, const demand *wanted, size_t track,
                                const job_model *job) {
    workload w = summarise_track(wanted, track, job);
    h5reader_range bounds = wanted->tracks[track].bounds;
    double fair = (double)d->count * (w.wanted_bytes / d->work.wanted_bytes) / w.datasets;
    double pieces = fmin(fmax(fair, w.pieces), (double)d->count);
    track_domains t = {.pieces = clamped((uint64_t)pieces, 1, bounds.end - bounds.begin),
                       .datasets = wanted->tracks[track].datasets};
    size_t room = d->count / t.pieces;
    /* More groups are of no use unless the busiest then has fewer datasets. */
    t.groups = divide_up(t.datasets, divide_up(t.datasets, room));
    t.pieces = t.datasets >= room ? d->count / t.groups : t.pieces;
    return t;
}

static h5reader_status cut_track(track_domains *t, const histogram *h, uint64_t grouping,
                                 double part) {
    uint64_t *edges = t->edges = allocate(t->pieces + 1, sizeof *edges);
    TRY(allocated(edges));
    if (grouping == GROUPING_UNREFINED) {
        cut_by_stretch(h, t->pieces, edges);
    } else {
        bool at_holes = grouping == GROUPING_CONTIGUOUS || grouping == GROUPING_HYBRID;
        cut_by_weight(h, part, at_holes, t->pieces, edges);
    }
    edges[0] = h->bounds.begin;
    edges[t->pieces] = h->bounds.end;
    for (size_t i = 1; i < t->pieces; i++) {
        edges[i] = clamped(edges[i], edges[i - 1], h->bounds.end);
    }
    return H5READER_OK;
}

h5reader_status domains_create(domains *out, const demand *d, const job_model *job) {
    *out = (domains){.work = summarise(d, job), .block_bytes = job->rules->block_bytes};
    double part = 1;
    out->count = choose_count(d, &out->work, job, &part);
    for (size_t track = 0, next = 0; track < d->track_count; track++) {
        histogram h = histogram_of(d, track);
        if (h.bins == 0) {
            continue;
        }
        track_domains *t = &out->tracks[track];
        *t = deal_track(out, d, track, job);
        t->first = next + t->groups * t->pieces <= out->count ? next : 0;
        next = t->first + t->groups * t->pieces;
        TRY(cut_track(t, &h, job->settings->grouping,
                      part * (double)out->count / (double)t->pieces));
        for (size_t i = 0; i < t->pieces; i++) {
            out->occupied += t->edges[i] < t->edges[i + 1] ? t->groups : 0;
        }
    }
    out->occupied = smaller(out->occupied, out->count);
    return H5READER_OK;
}

void domains_free(domains *d) {
    for (size_t track = 0; track < MOST_TRACKS; track++) {
        free(d->tracks[track].edges);
    }
}

static size_t first_aggregator(const track_domains *t, track_place place) {
    return t->first + place.turn * t->groups / t->datasets * t->pieces;
}

static uint64_t unit_from(track_place place, const geometry *g, uint64_t position) {
    return smaller(divide_up(position - smaller(place.origin, position), place.spacing),
                   g->unit_count);
}

/* Where piece `i` of a dataset begins. Inner edges move to the nearest start of a block. */
static uint64_t edge_in(const domains *d, track_place place, const geometry *g, size_t i) {
    const track_domains *t = &d->tracks[place.track];
    uint64_t unit = unit_from(place, g, t->edges[i]);
    if (t->edges[i] == t->edges[0] || t->edges[i] == t->edges[t->pieces]) {
        return unit;
    }
    uint64_t down = geometry_align_down(g, unit, d->block_bytes);
    uint64_t up = geometry_align_up(g, unit, d->block_bytes);
    return clamped(unit - down <= up - unit ? down : up, unit_from(place, g, t->edges[0]),
                   unit_from(place, g, t->edges[t->pieces]));
}

h5reader_range domain_of(const domains *d, track_place place, const geometry *g,
                         h5reader_range aggregators) {
    const track_domains *t = &d->tracks[place.track];
    size_t first = first_aggregator(t, place);
    return (h5reader_range){
        edge_in(d, place, g, clamped(aggregators.begin, first, first + t->pieces) - first),
        edge_in(d, place, g, clamped(aggregators.end, first, first + t->pieces) - first)};
}

size_t domain_owner(const domains *d, track_place place, const geometry *g, uint64_t unit) {
    const track_domains *t = &d->tracks[place.track];
    size_t low = 0;
    for (size_t high = t->pieces; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(edge_in(d, place, g, middle) <= unit ? &low : &high) = middle;
    }
    return first_aggregator(t, place) + low;
}
