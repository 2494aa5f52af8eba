/* Names and remarks in a trace may hold any bytes. These keep them text, wherever they are put. */
#ifndef WEIR_RENDER_TEXT_H
#define WEIR_RENDER_TEXT_H

#include <glib.h>

/* Each of the three gives a string to be freed.
 *
 * Valid UTF-8, with a space for whatever could steer a terminal or reorder a line. */
char *weir_text_printable(const char *text);
/* The same in ASCII, with our own arrows and dots spelled out, and '?' for other letters. */
char *weir_text_ascii(const char *text);
/* The same, escaped for XML. */
char *weir_text_xml(const char *text);

/* Appends text to an HTML-like DOT label, in lines of about so many columns. */
void weir_dot_put_text(GString *dot, const char *text, size_t columns);

#endif
