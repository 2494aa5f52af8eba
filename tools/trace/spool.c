#include "trace/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int open_nameless(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "weir-spool-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return memfd_create("weir-spool", MFD_CLOEXEC);
    unlink(path);
    return fd;
}

enum weir_status weir_spool_append(struct weir_spool *spool, const void *bytes, size_t length,
                                   struct weir_error *error)
{
    if (spool->fd < 0)
        spool->fd = open_nameless();
    if (spool->fd < 0 || !weir_write_all(spool->fd, bytes, length))
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM,
                         "cannot write a temporary file in %s: %s; TMPDIR chooses another place",
                         g_get_tmp_dir(), strerror(errno));
    spool->size += length;
    return WEIR_OK;
}

void weir_spool_close(struct weir_spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
}

size_t weir_read_at(int fd, void *bytes, size_t length, uint64_t offset)
{
    size_t done = 0;
    while (done < length) {
        ssize_t step = pread(fd, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (step == 0 || (step < 0 && errno != EINTR))
            break;
        done += step > 0 ? (size_t)step : 0;
    }
    if (done < length)
        memset((char *)bytes + done, 0, length - done);
    return done;
}

bool weir_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t step = write(fd, (const char *)bytes + done, length - done);
        if (step < 0 && errno != EINTR)
            return false;
        done += step > 0 ? (size_t)step : 0;
    }
    return true;
}
