/* A program that opens libibverbs itself, and asks it for each function, would go round a preload.
 * So it is handed the door instead: an empty library that depends on the tap and then on
 * libibverbs. dlsym() searches in that order, and finds ours where there is one.
 *
 * dlopen() looks at its return address to learn whose search path to use. Every other call must
 * therefore reach it by a jump, so this file is always optimised, and never instrumented. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "tap/tap.h"

#if defined(__x86_64__) || defined(__aarch64__)

__attribute__((noinline)) static void *open_door(const char *path, int flags)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    __typeof__(&dlopen) real = weir_tap_real_dlopen();
    Dl_info self;
    if (strncmp(name, "libibverbs.so", strlen("libibverbs.so")) != 0 || !real(path, flags) ||
        !dladdr((void *)open_door, &self) || !(slash = strrchr(self.dli_fname, '/')))
        return NULL;
    char door[PATH_MAX];
    snprintf(door, sizeof door, "%.*s/libweir-tap-door.so", (int)(slash - self.dli_fname),
             self.dli_fname);
    void *handle = real(door, flags & ~RTLD_NOLOAD);
    if (!handle)
        weir_tap_unseen("dlopen");
    return handle;
}

WEIR_TAP_EXPORT void *dlopen(const char *file, int mode)
{
    void *door = file ? open_door(file, mode) : NULL;
    if (door)
        return door;
    __typeof__(&dlopen) real = weir_tap_real_dlopen();
    return real(file, mode);
}

#endif
