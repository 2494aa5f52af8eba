/* From the bytes of a scenario or a schedule to words. Whatever an editor or a web page did to the
 * text ends here. */
#ifndef WEIR_CONSOLE_TEXT_H
#define WEIR_CONSOLE_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include <weir/status.h>

/* Gives 0 or an errno value: EFBIG as soon as it passes `most`, since a device may have no end. */
int weir_text_read(const char *path, size_t most, GString *bytes);

/* UTF-8 with "\n" line ends and no byte-order mark, or NULL if the bytes are not text. */
char *weir_text_decode(const void *bytes, size_t length, struct weir_error *error);

struct weir_token {
    char *text;
    uint32_t column;
};

/* The words of the line at `*line`, up to any comment, as struct weir_token. Spaces around '='
 * do not split a word. Moves `*line` to the next line, or to NULL after the last. */
GArray *weir_text_split_line(const char **line);
/* Whether it belongs to the number before it, as in "64 KiB" or "5 us". */
bool weir_text_is_unit(const char *word);

#endif
