/* Writing the one archive format that Linux unpacks as it boots: cpio "newc".
 *
 * Entries stand alone, so a run of them can be kept and later appended to others. */
#ifndef WEIR_SOFTROCE_CPIO_H
#define WEIR_SOFTROCE_CPIO_H

#include <glib.h>

/* Adds an executable file at the archive's top. */
void weir_cpio_add(GByteArray *archive, const char *name, const void *bytes, size_t size);
void weir_cpio_finish(GByteArray *archive);

#endif
