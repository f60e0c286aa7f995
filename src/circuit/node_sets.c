/* A compound set is a union, so any set comes down to a list of basic sets. Those that name only
 * populations and ids give their ranges at once, and the rules of all the others share one scan. */
#include "base/ranges.h"

#if H5READER_HAVE_JANSSON

#include "circuit/config.h"
#include "circuit/node_sets.h"
#include "circuit/pattern.h"
#include "circuit/scan.h"
#include "sonata/names.h"

#include <float.h>
#include <math.h>

enum { MOST_NESTING = 1000 };

typedef struct {
    const circuit_node_sets *sets;
    const h5reader_population *nodes;
    json_t *visited; /* by name: false while its members are being added, then true */
    buffer rules;    /* circuit_rule */
    buffer found;    /* ranges of ids, in any order */
} set_plan;

/* A scalar stands for a list of one. */
static size_t value_count(const json_t *values) {
    return json_is_array(values) ? json_array_size(values) : 1;
}

static const json_t *value_at(const json_t *values, size_t index) {
    return json_is_array(values) ? json_array_get(values, index) : values;
}

static h5reader_status names_population(const json_t *names, const char *population, bool *named) {
    *named = names == NULL;
    for (size_t i = 0; names != NULL && i < value_count(names); i++) {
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

/* For a float32 column, 0.1 means the float32 that was stored for 0.1. */
static long double number_of(const json_t *value, const sonata_column *column) {
    if (!json_is_real(value)) {
        return json_is_integer(value) ? (long double)json_integer_value(value)
                                      : json_is_true(value);
    }
    const double real = json_real_value(value);
    const bool is_single = column != NULL && column->info.type == H5READER_FLOAT32;
    return is_single && fabs(real) <= FLT_MAX ? (float)real : real;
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
        rule->numbers[i] = number_of(value, column);
    }
    qsort(rule->numbers, rule->count, sizeof *rule->numbers, circuit_compare_numbers);
    if (column != NULL && column->part_count > 0 && column->info.type == H5READER_STRING) {
        return FAIL(H5READER_ERROR_TYPE, "'%s' holds strings; put the value in quotes", key);
    }
    return H5READER_OK;
}

static h5reader_status set_regex(circuit_rule *rule, const json_t *pattern) {
    regex_t *regex = allocate(1, sizeof *regex);
    TRY(allocated(regex));
    const h5reader_status status = circuit_compile_pattern(json_string_value(pattern), regex);
    if (status == H5READER_OK) {
        rule->regex = regex;
    } else {
        free(regex);
    }
    return status;
}

static h5reader_status add_rule(set_plan *plan, const char *key, circuit_test test,
                                const json_t *values) {
    circuit_rule *rule = buffer_extend(&plan->rules, sizeof *rule);
    TRY(allocated(rule));
    *rule = (circuit_rule){.test = test, .count = value_count(values)};
    if (strcmp(key, "node_id") == 0) {
        return set_numbers(rule, key, values);
    }
    TRY(sonata_use_column(plan->nodes, key, true, &rule->column));
    if (test == RULE_REGEX) {
        return set_regex(rule, values);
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
    bool applies = false;
    TRY(names_population(json_object_get(set, "population"), plan->nodes->info.name, &applies));
    const size_t first = plan->rules.size / sizeof(circuit_rule);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(set, key, value) {
        if (applies && strcmp(key, "population") != 0) {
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
    if (strcmp(name, plan->nodes->info.name) == 0) {
        return append_range(&plan->found, 0, plan->nodes->info.size);
    }
    if (sonata_has_name(sets->populations->names, sets->populations->count, name)) {
        return H5READER_OK;
    }
    h5reader_population_list *known = circuit_list_keys(sets->definitions);
    TRY(sonata_made(known));
    sonata_fail_unknown(sets->where, "node set", name, known->names, known->count);
    h5reader_population_list_free(known);
    return H5READER_ERROR_NOT_FOUND;
}

static h5reader_status add_set(set_plan *plan, const char *name, int depth);

static h5reader_status add_members(set_plan *plan, const char *name, const json_t *set, int depth) {
    if (!json_is_array(set)) {
        return FAIL(H5READER_ERROR_FORMAT, "node set '%s' is neither an object nor a list", name);
    }
    if (depth == MOST_NESTING) {
        return FAIL(H5READER_ERROR_LIMIT, "node set '%s' lies %d sets deep", name, MOST_NESTING);
    }
    for (size_t i = 0; i < json_array_size(set); i++) {
        const char *member = json_string_value(json_array_get(set, i));
        if (member == NULL) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "node set '%s' is a list, so it must hold names of sets; ids go in "
                        "{\"node_id\": [...]}",
                        name);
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

h5reader_selection *circuit_select_set(sonata_call *call, const circuit_node_sets *sets,
                                       const char *name, h5reader_population *nodes) {
    set_plan plan = {.sets = sets, .nodes = nodes, .visited = json_object()};
    h5reader_status status = add_set(&plan, name, 0);
    circuit_rule *rules = plan.rules.data;
    const size_t rule_count = plan.rules.size / sizeof *rules;
    if (status == H5READER_OK && rule_count > 0) {
        status = circuit_scan(call, nodes, rules, rule_count, &plan.found);
    }
    for (size_t i = 0; i < rule_count; i++) {
        if (rules[i].regex != NULL) {
            regfree(rules[i].regex);
        }
        free(rules[i].regex);
        free(rules[i].texts);
        free(rules[i].numbers);
    }
    buffer_free(&plan.rules);
    json_decref(plan.visited);
    return finish_as_set(&plan.found, status);
}

#endif
