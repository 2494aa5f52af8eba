#include "trace/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/spool.h"

static enum weir_status fail(const char *path, int number, struct weir_error *error)
{
    bool machine = number == ENOSPC || number == EDQUOT || number == EFBIG || number == EIO;
    return WEIR_FAIL(error, machine ? WEIR_ERR_SYSTEM : WEIR_ERR_INVALID, "cannot write %s: %s",
                     path, strerror(number));
}

enum weir_status weir_output_begin(struct weir_output *output, const char *path,
                                   struct weir_error *error)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "cannot write %s: it is not a plain file", path);
    *output = (struct weir_output){path, g_strconcat(path, ".XXXXXX", NULL)};
    output->fd = g_mkstemp_full(output->draft, O_WRONLY | O_CLOEXEC, 0666);
    if (output->fd >= 0)
        return WEIR_OK;
    enum weir_status status = fail(path, errno, error);
    g_clear_pointer(&output->draft, g_free);
    return status;
}

void weir_output_write(struct weir_output *output, const void *bytes, size_t length)
{
    if (!output->trouble && !weir_write_all(output->fd, bytes, length))
        output->trouble = errno;
}

void weir_output_abandon(struct weir_output *output)
{
    close(output->fd);
    unlink(output->draft);
    g_free(output->draft);
}

enum weir_status weir_output_commit(struct weir_output *output, struct weir_error *error)
{
    if (!output->trouble && (fsync(output->fd) != 0 || rename(output->draft, output->path) != 0))
        output->trouble = errno;
    weir_output_abandon(output); /* After a rename, there is no draft left to remove. */
    return output->trouble ? fail(output->path, output->trouble, error) : WEIR_OK;
}

enum weir_status weir_output_save(const char *path, const void *bytes, size_t length,
                                  struct weir_error *error)
{
    struct weir_output output;
    enum weir_status status = weir_output_begin(&output, path, error);
    if (status != WEIR_OK)
        return status;
    weir_output_write(&output, bytes, length);
    return weir_output_commit(&output, error);
}
