/* From a file's bytes to words. Whatever an editor or a web page did to the text ends here. */
#ifndef WEIR_SCENARIO_TEXT_H
#define WEIR_SCENARIO_TEXT_H

#include <glib.h>
#include <stdint.h>

#include <weir/status.h>

/* UTF-8 with "\n" line ends and no byte-order mark, or NULL if the bytes are not text. */
char *weir_text_decode(const void *bytes, size_t length, struct weir_error *error);

struct weir_token {
    char *text;
    uint32_t column;
};

/* The words of the line at `*line`, up to any comment, as struct weir_token. Spaces around '='
 * do not split a word. Moves `*line` to the next line, or to NULL after the last. */
GArray *weir_text_split_line(const char **line);

#endif
