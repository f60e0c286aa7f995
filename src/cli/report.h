/* Printing for people and for programs: notes, tables, quoting and JSON. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <h5reader/layer.h>
#include <jansson.h>
#include <stdio.h>

/* Memory that grows with the job fails on all ranks alike, through base/memory.h. For the small
 * allocations of printing, JSON's among them, or_exit ends the process on NULL. */
void *or_exit(void *allocated) __attribute__((returns_nonnull));
void *allocate_or_exit(size_t size);

h5reader_status flush_stream(FILE *stream, const char *name);

/* One line on rank 0's standard error. */
void print_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes control characters and backslashes as C does, so that text keeps to its line. */
void write_escaped(FILE *stream, const char *text, size_t length);

/* A JSON string, or null for NULL. Text that is not UTF-8 is taken as Latin-1. */
json_t *json_text(const char *text);
json_t *json_text_of_length(const char *text, size_t length);
json_t *json_count(uint64_t count);
json_t *json_shape(const uint64_t *shape, size_t axis_count);
const char *json_member_text(const json_t *object, const char *key);

/* Values such as "1.5 MiB" and "500x100", as JSON strings for the rows of a table. */
json_t *size_cell(const json_t *bytes);
json_t *shape_cell(const json_t *shape);

/* `rows` is an array of arrays of strings, integers or nulls. Takes the reference. */
void print_table(json_t *rows);

/* On rank 0, prints a command's result as JSON, or through `print_text`. Takes the reference. */
void print_report(json_t *report, bool as_json, void (*print_text)(const json_t *));

#endif
