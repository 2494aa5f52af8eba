/* The core's state, read from its own structs rather than from records. */
#ifndef WEIR_REPLAY_INSPECT_H
#define WEIR_REPLAY_INSPECT_H

#include <json.h>
#include <stdio.h>

#include <weir/context.h>

/* May be called from a tap, in the middle of a call. */
json_object *weir_inspect(const struct weir_context *context);
/* The same as text, without what is empty. */
void weir_inspect_print(json_object *state, FILE *out);

#endif
