#include "support/remaps.h"

#include <glib.h>
#include <sys/mman.h>

static void *map_at(void *start, size_t length, int flags)
{
    void *pages =
        mmap(start, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    g_assert_true(pages != MAP_FAILED);
    return pages;
}

char *weir_pages_map(size_t length, int fill)
{
    return memset(map_at(NULL, length, 0), fill, length);
}

static void unmap_and_map(void *start, size_t length)
{
    g_assert_no_errno(munmap(start, length));
    map_at(start, length, MAP_FIXED_NOREPLACE);
}

static void map_over(void *start, size_t length)
{
    map_at(start, length, MAP_FIXED);
}

static void discard(void *start, size_t length)
{
    g_assert_no_errno(madvise(start, length, MADV_DONTNEED));
}

static void move(void *from, void *to, size_t length, int flags)
{
    g_assert_true(mremap(from, length, length, MREMAP_MAYMOVE | MREMAP_FIXED | flags, to) == to);
}

/* The old address stays mapped, so no unmapping gives this one away. */
static void move_away(void *start, size_t length)
{
    void *elsewhere = map_at(NULL, length, 0);
    move(start, elsewhere, length, MREMAP_DONTUNMAP);
    g_assert_no_errno(munmap(elsewhere, length));
}

static void move_over(void *start, size_t length)
{
    move(map_at(NULL, length, 0), start, length, 0);
}

const struct weir_remap weir_remaps[] = {
    {"munmap", unmap_and_map},  {"map-fixed", map_over},    {"dontneed", discard},
    {"mremap-away", move_away}, {"mremap-over", move_over},
};
const size_t weir_remap_count = G_N_ELEMENTS(weir_remaps);
