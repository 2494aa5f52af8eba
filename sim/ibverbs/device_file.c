/* UCX passes over a device unless /dev/infiniband/NAME is a character device that it may write.
 * Only root could make one, so for that one path the two calls that it asks with are shown
 * /dev/null. These are the only functions of the C library that `weir exec` replaces. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibverbs/ibverbs.h"

static const char *redirect(const char *path)
{
    /* The prototypes promise a path, but the real calls answer NULL with EFAULT. */
    const char *volatile given = path;
    return given && strcmp(given, "/dev/infiniband/" WEIR_IBV_NODE_NAME) == 0 ? "/dev/null" : given;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
WEIR_API int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, redirect(path), status, 0);
}

WEIR_API int access(const char *path, int mode)
{
    return faccessat(AT_FDCWD, redirect(path), mode, 0);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
