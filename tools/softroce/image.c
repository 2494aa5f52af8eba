/* Taking decompression out of the boot.
 *
 * An x86 kernel image starts by decompressing itself, which takes seconds under emulation. QEMU can
 * instead boot the ELF file inside it, provided that it has a PVH entry point. This only saves
 * time, so whatever goes wrong, the answer is the original image. */
#include "softroce/image.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "console/program.h"

/* Offsets in the header of the x86 boot protocol. */
enum {
    SETUP_SECTORS = 0x1f1,
    SIGNATURE = 0x202,
    PAYLOAD_OFFSET = 0x248,
    PAYLOAD_LENGTH = 0x24c,
    HEADER_END = 0x250,
};

static size_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT32_FROM_LE(word);
}

static GBytes *decompress(const uint8_t *bytes, size_t size)
{
    struct weir_error ignored;
    int fd = weir_memory_file_new(bytes, size, &ignored);
    if (fd < 0)
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    const char *program = bytes[0] == 0xfd ? "xz" : "zstd";
    GBytes *plain = weir_program_read(WEIR_ARGV(program, "-dcf", path), NULL, &ignored);
    close(fd);
    return plain;
}

static GBytes *read_payload(GBytes *image)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(image, &size);
    if (size < HEADER_END || memcmp(bytes + SIGNATURE, "HdrS", 4) != 0)
        return NULL;
    size_t start = (bytes[SETUP_SECTORS] + 1) * 512 + word_at(bytes + PAYLOAD_OFFSET);
    size_t length = word_at(bytes + PAYLOAD_LENGTH);
    const size_t trailer = 4; /* The decompressed size, which is no part of the stream. */
    return length > trailer && start + length <= size ? decompress(bytes + start, length - trailer)
                                                      : NULL;
}

static bool has_pvh_entry(GBytes *elf)
{
    static const char note[] = "\x12\0\0\0Xen"; /* The note's type, then its owner. */
    return memmem(g_bytes_get_data(elf, NULL), g_bytes_get_size(elf), note, sizeof note) != NULL;
}

GBytes *weir_image_read(const char *path, struct weir_error *error)
{
    g_autoptr(GBytes) image = weir_program_read(WEIR_ARGV("cat", path), NULL, error);
    g_autoptr(GBytes) elf = image ? read_payload(image) : NULL;
    return elf && has_pvh_entry(elf) ? g_steal_pointer(&elf) : g_steal_pointer(&image);
}
