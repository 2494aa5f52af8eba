#include "console/json.h"

#include <stdio.h>

json_object *weir_json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_object_new_string(valid) : NULL;
}

json_object *weir_json_texts(const GPtrArray *texts)
{
    json_object *array = json_object_new_array();
    for (guint i = 0; i < texts->len; i++)
        json_object_array_add(array, weir_json_text(texts->pdata[i]));
    return array;
}

json_object *weir_json_add(json_object *object, const char *key, json_object *value)
{
    json_object_object_add(object, key, value);
    return value;
}

void weir_json_add_text(json_object *object, const char *key, const char *text)
{
    weir_json_add(object, key, weir_json_text(text));
}

void weir_json_add_count(json_object *object, const char *key, uint64_t count)
{
    weir_json_add(object, key, json_object_new_uint64(count));
}

void weir_json_add_number(json_object *object, const char *key, int64_t number)
{
    weir_json_add(object, key, json_object_new_int64(number));
}

void weir_json_add_flag(json_object *object, const char *key, bool flag)
{
    weir_json_add(object, key, json_object_new_boolean(flag));
}

json_object *weir_json_append_object(json_object *array)
{
    json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

void weir_json_print(json_object *object)
{
    puts(json_object_to_json_string_ext(object,
                                        JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(object);
}
