/* Settings: named values, given as text, that shape a context. `weir info` lists them. */
#ifndef WEIR_SETTINGS_H
#define WEIR_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

#include <weir/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct weir_settings;

/* The defaults; NULL if out of memory. */
WEIR_API struct weir_settings *weir_settings_new(void);
WEIR_API void weir_settings_free(struct weir_settings *settings);

/* Applies every WEIR_<KEY> variable that names a setting. A later value replaces an earlier one. */
WEIR_API enum weir_status weir_settings_read_environment(struct weir_settings *settings,
                                                         struct weir_error *error);
WEIR_API enum weir_status weir_settings_set(struct weir_settings *settings, const char *key,
                                            const char *value, struct weir_error *error);
/* Switches a known bug on, by a name that `weir info` lists. */
WEIR_API enum weir_status weir_settings_add_flaw(struct weir_settings *settings, const char *name,
                                                 struct weir_error *error);

/* For a program that offers the settings in a way of its own. Each gives NULL past the last. */
WEIR_API const char *weir_settings_key(size_t index);
WEIR_API const char *weir_settings_help(size_t index);
/* A value as it would be typed, or a phrase such as "half of credits, rounded up". */
WEIR_API const char *weir_settings_default(size_t index);

/* The library never prints. Its notes ("using mlx5_0 port 1") and warnings go into the trace, and
 * to this function if there is one. It must not call Weir. */
typedef void weir_note_handler(void *user, bool warning, const char *text);
WEIR_API void weir_settings_on_note(struct weir_settings *settings, weir_note_handler *handler,
                                    void *user);

#ifdef __cplusplus
}
#endif
#endif
