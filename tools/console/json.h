/* Building what --json prints. Keys are in snake_case, and end in their unit, as time_ns does. The
 * exception is a record's fields, such as `t`, which keep the names that the trace gives them. */
#ifndef WEIR_CONSOLE_JSON_H
#define WEIR_CONSOLE_JSON_H

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>

/* NULL gives null, and bytes that are not UTF-8 are replaced. */
json_object *weir_json_text(const char *text);
json_object *weir_json_texts(const GPtrArray *texts);

/* Gives `value`, which the object now owns. */
json_object *weir_json_add(json_object *object, const char *key, json_object *value);
void weir_json_add_text(json_object *object, const char *key, const char *text);
void weir_json_add_count(json_object *object, const char *key, uint64_t count);
void weir_json_add_number(json_object *object, const char *key, int64_t number);
void weir_json_add_flag(json_object *object, const char *key, bool flag);
/* Gives the new, empty object. */
json_object *weir_json_append_object(json_object *array);

/* Prints the object on one line, and frees it. */
void weir_json_print(json_object *object);

#endif
