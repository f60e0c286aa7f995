/* A compound set is a union, so any set comes down to a list of basic sets. Those that name only
 * populations and ids give their ranges at once, and the rules of all the others share one scan. */
#include "base/ranges.h"

#if H5READER_HAVE_JANSSON

#include "circuit/node_sets.h"
#include "circuit/scan.h"
#include "sonata/names.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { MOST_NESTING = 1000 };

typedef struct {
    sonata_call *call;
    const circuit_node_sets *sets;
    const h5reader_population *nodes;
    json_t *visited;          /* by name: false while its members are being added, then true */
    buffer rules;             /* circuit_rule */
    buffer found;             /* ranges of ids, in any order */
    uint64_t first_global_id; /* UINT64_MAX until it is needed */
} set_plan;

/* A scalar stands for a list of one. */
static size_t value_count(const json_t *values) {
    return json_is_array(values) ? json_array_size(values) : 1;
}

static const json_t *value_at(const json_t *values, size_t index) {
    return json_is_array(values) ? json_array_get(values, index) : values;
}

static h5reader_status names_population(const json_t *names, const char *population, bool *named) {
    *named = false;
    for (size_t i = 0; i < value_count(names); i++) {
        const char *name = json_string_value(value_at(names, i));
        if (name == NULL) {
            return FAIL(H5READER_ERROR_FORMAT, "'population' must be a name, or a list of names");
        }
        *named |= strcmp(name, population) == 0;
    }
    return H5READER_OK;
}

static bool is_id(const json_t *value) {
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

/* A float32 equals 0.1 if it is what was stored for 0.1. Comparisons are exact, as in libsonata. */
static long double number_of(const json_t *value, const circuit_rule *rule) {
    if (!json_is_real(value)) {
        return json_is_integer(value) ? (long double)json_integer_value(value)
                                      : json_is_true(value);
    }
    const double real = json_real_value(value);
    const bool is_single = rule->column != NULL && rule->column->info.type == H5READER_FLOAT32;
    return rule->test == RULE_ONE_OF && is_single && fabs(real) <= FLT_MAX ? (float)real : real;
}

/* BMTK also writes "node_ids" and "populations", which a column of that name overrides. */
static bool is_key(const set_plan *plan, const char *key, const char *singular) {
    const size_t length = strlen(singular);
    return strncmp(key, singular, length) == 0 &&
           (key[length] == '\0' ||
            (strcmp(key + length, "s") == 0 && sonata_column_named(plan->nodes, key) == NULL));
}

static h5reader_status set_texts(circuit_rule *rule, const char *key, const json_t *values) {
    rule->texts = allocate(rule->count, sizeof *rule->texts);
    TRY(allocated(rule->texts));
    for (size_t i = 0; i < rule->count; i++) {
        rule->texts[i] = json_string_value(value_at(values, i));
        if (rule->texts[i] == NULL) {
            return FAIL(H5READER_ERROR_FORMAT, "the list of '%s' mixes strings with other values",
                        key);
        }
    }
    qsort(rule->texts, rule->count, sizeof *rule->texts, sonata_compare_names);
    return H5READER_OK;
}

static h5reader_status set_numbers(circuit_rule *rule, const char *key, const json_t *values) {
    const sonata_column *column = rule->column;
    rule->numbers = allocate(rule->count, sizeof *rule->numbers);
    TRY(allocated(rule->numbers));
    for (size_t i = 0; i < rule->count; i++) {
        const json_t *value = value_at(values, i);
        if (column == NULL && rule->test == RULE_ONE_OF && !is_id(value)) {
            return FAIL(H5READER_ERROR_FORMAT, "'node_id' must be whole numbers, 0 or more");
        }
        if (!json_is_number(value) && !json_is_boolean(value)) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "'%s' takes a string, a number, true or false, a list of one kind of "
                        "these, or operators",
                        key);
        }
        rule->numbers[i] = number_of(value, rule);
    }
    qsort(rule->numbers, rule->count, sizeof *rule->numbers, circuit_compare_numbers);
    if (column != NULL && column->part_count > 0 && column->info.type == H5READER_STRING) {
        return FAIL(H5READER_ERROR_TYPE, "'%s' holds strings; put the value in quotes", key);
    }
    return H5READER_OK;
}

static h5reader_status add_rule(set_plan *plan, const char *key, circuit_test test,
                                const json_t *values) {
    circuit_rule *rule = buffer_extend(&plan->rules, sizeof *rule);
    TRY(allocated(rule));
    *rule = (circuit_rule){.test = test, .count = value_count(values)};
    if (is_key(plan, key, "node_id")) {
        return set_numbers(rule, key, values);
    }
    TRY(sonata_use_column(plan->nodes, key, true, &rule->column));
    if (test == RULE_REGEX) {
        return circuit_compile_pattern(json_string_value(values), &rule->pattern);
    }
    const bool is_text = rule->count > 0 ? json_is_string(value_at(values, 0))
                                         : rule->column->info.type == H5READER_STRING;
    return is_text ? set_texts(rule, key, values) : set_numbers(rule, key, values);
}

static h5reader_status add_operators(set_plan *plan, const char *key, json_t *operators) {
    static const char *const names[] = {[RULE_REGEX] = "$regex",
                                        [RULE_ABOVE] = "$gt",
                                        [RULE_AT_LEAST] = "$gte",
                                        [RULE_BELOW] = "$lt",
                                        [RULE_AT_MOST] = "$lte"};
    const char *name = NULL;
    json_t *operand = NULL;
    if (json_object_size(operators) == 0) {
        return FAIL(H5READER_ERROR_FORMAT, "'%s' has no operator", key);
    }
    json_object_foreach(operators, name, operand) {
        circuit_test test = RULE_REGEX;
        while (test <= RULE_AT_MOST && strcmp(name, names[test]) != 0) {
            test++;
        }
        if (test > RULE_AT_MOST) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "'%s' is no operator; there are $regex, $gt, $gte, $lt and $lte", name);
        }
        if (test == RULE_REGEX ? !json_is_string(operand) : !json_is_number(operand)) {
            return FAIL(H5READER_ERROR_FORMAT, "%s takes one %s", name,
                        test == RULE_REGEX ? "string" : "number");
        }
        TRY(add_rule(plan, key, test, operand));
    }
    return H5READER_OK;
}

/* Ids that the population does not have are left out, since a set may span populations. */
static h5reader_status add_ids(set_plan *plan, const circuit_rule *rule) {
    for (size_t i = 0; i < rule->count && rule->numbers[i] < plan->nodes->info.size; i++) {
        TRY(append_range(&plan->found, (uint64_t)rule->numbers[i], (uint64_t)rule->numbers[i] + 1));
    }
    return H5READER_OK;
}

static h5reader_status add_basic_set(set_plan *plan, json_t *set) {
    bool applies = true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(set, key, value) {
        if (applies && is_key(plan, key, "population")) {
            TRY(names_population(value, plan->nodes->info.name, &applies));
        }
    }
    const size_t first = plan->rules.size / sizeof(circuit_rule);
    json_object_foreach(set, key, value) {
        if (applies && !is_key(plan, key, "population")) {
            TRY(json_is_object(value) ? add_operators(plan, key, value)
                                      : add_rule(plan, key, RULE_ONE_OF, value));
        }
    }
    const size_t past = plan->rules.size / sizeof(circuit_rule);
    if (past == first) {
        return append_range(&plan->found, 0, applies ? plan->nodes->info.size : 0);
    }
    circuit_rule *last = (circuit_rule *)plan->rules.data + past - 1;
    last->ends_set = true;
    if (past - first > 1 || last->column != NULL || last->test != RULE_ONE_OF) {
        return H5READER_OK;
    }
    const h5reader_status status = add_ids(plan, last);
    free(last->numbers);
    plan->rules.size -= sizeof *last;
    return status;
}

static h5reader_status add_population(set_plan *plan, const char *name) {
    const circuit_node_sets *sets = plan->sets;
    const bool is_listed =
        sonata_has_name(sets->populations->names, sets->populations->count, name);
    if (strcmp(name, plan->nodes->info.name) == 0 || (!is_listed && strcmp(name, "all") == 0)) {
        return append_range(&plan->found, 0, plan->nodes->info.size);
    }
    if (is_listed) {
        return H5READER_OK;
    }
    h5reader_population_list *known = circuit_list_keys(sets->definitions);
    TRY(sonata_made(known));
    sonata_fail_unknown(sets->where, "node set", name, known->names, known->count);
    h5reader_population_list_free(known);
    return H5READER_ERROR_NOT_FOUND;
}

/* Collective. */
static h5reader_status add_size(sonata_call *call, const char *path, const char *name,
                                uint64_t *size) {
    TRY(sonata_compare_arguments(call));
    h5reader_file *file = h5reader_open_file(call->reader, path);
    h5reader_population *nodes = h5reader_open_nodes(file, name);
    const h5reader_status status = sonata_shared(call, sonata_made(nodes));
    *size += nodes != NULL ? nodes->info.size : 0;
    h5reader_close_population(nodes);
    h5reader_close_file(file);
    return status;
}

/* Collective. BMTK numbers the nodes of all populations in turn, in the config's order. */
static h5reader_status find_first_global_id(const set_plan *plan, uint64_t *first) {
    const circuit_entry *entries = plan->sets->entries->data;
    for (size_t i = 0; i < plan->sets->entries->size / sizeof *entries; i++) {
        const h5reader_population_list *names = entries[i].names;
        if (names == NULL) {
            return FAIL(H5READER_ERROR_NOT_FOUND,
                        "global ids count the nodes of %s, which cannot be read", entries[i].file);
        }
        for (size_t j = 0; j < names->count; j++) {
            if (strcmp(names->names[j], plan->nodes->info.name) == 0) {
                return H5READER_OK;
            }
            TRY(add_size(plan->call, entries[i].file, names->names[j], first));
        }
    }
    return FAIL(H5READER_ERROR_NOT_FOUND, "%s has no global ids, since it is not in %s",
                plan->nodes->tree.where, plan->sets->where);
}

static h5reader_status fail_list(const char *name) {
    return FAIL(H5READER_ERROR_FORMAT,
                "node set '%s' is a list, so it must hold names of sets, or else global ids", name);
}

static h5reader_status add_global_ids(set_plan *plan, const char *name, const json_t *ids) {
    if (plan->first_global_id == UINT64_MAX) {
        plan->first_global_id = 0;
        TRY(find_first_global_id(plan, &plan->first_global_id));
    }
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_t *global = json_array_get(ids, i);
        TRY(is_id(global) ? H5READER_OK : fail_list(name));
        const uint64_t id = (uint64_t)json_integer_value(global) - plan->first_global_id;
        TRY(id < plan->nodes->info.size ? append_range(&plan->found, id, id + 1) : H5READER_OK);
    }
    return H5READER_OK;
}

static h5reader_status add_set(set_plan *plan, const char *name, int depth);

static h5reader_status add_members(set_plan *plan, const char *name, const json_t *set, int depth) {
    if (!json_is_array(set)) {
        return FAIL(H5READER_ERROR_FORMAT, "node set '%s' is neither an object nor a list", name);
    }
    if (json_is_number(json_array_get(set, 0))) {
        return add_global_ids(plan, name, set);
    }
    if (depth == MOST_NESTING) {
        return FAIL(H5READER_ERROR_LIMIT, "node set '%s' lies %d sets deep", name, MOST_NESTING);
    }
    for (size_t i = 0; i < json_array_size(set); i++) {
        const char *member = json_string_value(json_array_get(set, i));
        if (member == NULL) {
            return fail_list(name);
        }
        if (json_is_false(json_object_get(plan->visited, member))) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "node set '%s' is in a cycle: it leads to '%s', which names it", member,
                        name);
        }
        TRY(add_set(plan, member, depth + 1));
    }
    return H5READER_OK;
}

static h5reader_status add_set(set_plan *plan, const char *name, int depth) {
    json_t *set = json_object_get(plan->sets->definitions, name);
    if (set == NULL) {
        return add_population(plan, name);
    }
    if (json_object_get(plan->visited, name) != NULL) {
        return H5READER_OK;
    }
    TRY(circuit_json_status(json_object_set_new(plan->visited, name, json_false())));
    if (json_is_object(set)) {
        const h5reader_status status = add_basic_set(plan, set);
        if (status != H5READER_OK) {
            return FAIL(status, "node set '%s': %s", name, h5reader_error_message());
        }
    } else {
        TRY(add_members(plan, name, set, depth));
    }
    return circuit_json_status(json_object_set_new(plan->visited, name, json_true()));
}

/* Collective. A set serves both as rows of its population and as ids in edges, so they must agree.
 */
static h5reader_status check_ids_are_rows(sonata_call *call, h5reader_population *nodes) {
    circuit_rule rule = {.test = RULE_NOT_ITS_ROW, .ends_set = true};
    TRY(sonata_use_column(nodes, "node_id", false, &rule.column));
    if (rule.column == NULL || atomic_load(&nodes->ids_are_rows)) {
        return H5READER_OK;
    }
    buffer rows = {0};
    h5reader_status status = circuit_scan(call, nodes, &rule, 1, &rows);
    if (status == H5READER_OK && rows.size > 0) {
        status = FAIL(H5READER_ERROR_UNSUPPORTED,
                      "%s: the node_id of row %" PRIu64 " is not %" PRIu64
                      "; node sets need nodes that are stored in the order of their ids, from 0",
                      nodes->tree.where, ranges_in(&rows)->begin, ranges_in(&rows)->begin);
    }
    buffer_free(&rows);
    status = sonata_agree(call, status);
    atomic_store(&nodes->ids_are_rows, status == H5READER_OK);
    return status;
}

h5reader_selection *circuit_select_set(sonata_call *call, const circuit_node_sets *sets,
                                       const char *name, h5reader_population *nodes) {
    set_plan plan = {.call = call,
                     .sets = sets,
                     .nodes = nodes,
                     .visited = json_object(),
                     .first_global_id = UINT64_MAX};
    h5reader_status status = add_set(&plan, name, 0);
    circuit_rule *rules = plan.rules.data;
    const size_t rule_count = plan.rules.size / sizeof *rules;
    if (status == H5READER_OK && (rule_count > 0 || plan.found.size > 0)) {
        status = check_ids_are_rows(call, nodes);
    }
    if (status == H5READER_OK && rule_count > 0) {
        status = circuit_scan(call, nodes, rules, rule_count, &plan.found);
    }
    for (size_t i = 0; i < rule_count; i++) {
        circuit_free_pattern(rules[i].pattern);
        free(rules[i].texts);
        free(rules[i].numbers);
    }
    buffer_free(&plan.rules);
    json_decref(plan.visited);
    return finish_as_set(&plan.found, status);
}

#endif
