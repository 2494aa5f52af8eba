#include "softroce/cpio.h"

#include <string.h>
#include <sys/stat.h>

static void append_padded(GByteArray *archive, const void *bytes, size_t size)
{
    static const guint8 zeros[4];
    g_byte_array_append(archive, bytes, (guint)size);
    g_byte_array_append(archive, zeros, -archive->len % sizeof zeros);
}

void weir_cpio_add(GByteArray *archive, const char *name, const void *bytes, size_t size)
{
    enum {
        MODE = 1,
        LINKS = 4,
        SIZE = 6,
        NAME_SIZE = 11,
        FIELD_COUNT = 13
    };
    const size_t fields[FIELD_COUNT] = {
        [MODE] = S_IFREG | 0755, [LINKS] = 1, [SIZE] = size, [NAME_SIZE] = strlen(name) + 1};
    g_autoptr(GString) header = g_string_new("070701");
    for (size_t i = 0; i < FIELD_COUNT; i++)
        g_string_append_printf(header, "%08zx", fields[i]);
    g_string_append(header, name);
    append_padded(archive, header->str, header->len + 1);
    append_padded(archive, bytes, size);
}

void weir_cpio_finish(GByteArray *archive)
{
    weir_cpio_add(archive, "TRAILER!!!", "", 0);
}
