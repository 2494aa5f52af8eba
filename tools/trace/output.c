#include "trace/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/spool.h"

enum {
    END_BYTES = 512
};

static enum weir_status fail(const char *path, int number, struct weir_error *error)
{
    bool machine = number == ENOSPC || number == EDQUOT || number == EFBIG || number == EIO;
    return WEIR_FAIL(error, machine ? WEIR_ERR_SYSTEM : WEIR_ERR_INVALID, "cannot write %s: %s",
                     path, strerror(number));
}

static bool matches(const char *pattern, const char *path, uint64_t size)
{
    char ends[2 * END_BYTES];
    size_t first = MIN(size, END_BYTES), last = MIN(size - first, END_BYTES);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    weir_read_at(fd, ends, first, 0);
    weir_read_at(fd, ends + first, last, size - last);
    close(fd);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_match_full(regex, ends, (gssize)(first + last), 0, 0, NULL, NULL);
}

static enum weir_status check_replaceable(const struct weir_output_kind *kind, const char *path,
                                          struct weir_error *error)
{
    struct stat about;
    if (lstat(path, &about) != 0)
        return WEIR_OK;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "cannot write %s: it is not a plain file", path);
    if (about.st_size > 0 &&
        !(kind->is_one ? kind->is_one(path) : matches(kind->pattern, path, about.st_size)))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%s is not %s as Weir wrote it, so it is left alone; remove it, or choose "
                         "another name",
                         path, kind->name);
    /* A rename would not ask. */
    return access(path, W_OK) == 0 ? WEIR_OK : fail(path, errno, error);
}

enum weir_status weir_output_begin(struct weir_output *output, const struct weir_output_kind *kind,
                                   const char *path, struct weir_error *error)
{
    enum weir_status status = check_replaceable(kind, path, error);
    if (status != WEIR_OK)
        return status;
    /* A link stays, and leads to the new file. */
    char *target = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
    *output = (struct weir_output){target ? target : g_strdup(path)};
    output->draft = g_strconcat(output->path, ".XXXXXX", NULL);
    output->fd = g_mkstemp_full(output->draft, O_WRONLY | O_CLOEXEC, 0666);
    if (output->fd >= 0)
        return WEIR_OK;
    status = fail(path, errno, error);
    g_free(output->draft);
    g_free(output->path);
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
    g_free(output->path);
}

enum weir_status weir_output_commit(struct weir_output *output, struct weir_error *error)
{
    if (!output->trouble && (fsync(output->fd) != 0 || rename(output->draft, output->path) != 0))
        output->trouble = errno;
    enum weir_status status =
        output->trouble ? fail(output->path, output->trouble, error) : WEIR_OK;
    weir_output_abandon(output); /* After a rename, there is no draft left to remove. */
    return status;
}

enum weir_status weir_output_check(const struct weir_output_kind *kind, const char *path,
                                   struct weir_error *error)
{
    struct weir_output output;
    enum weir_status status = weir_output_begin(&output, kind, path, error);
    if (status == WEIR_OK)
        weir_output_abandon(&output);
    return status;
}

enum weir_status weir_output_save(const struct weir_output_kind *kind, const char *path,
                                  const void *bytes, size_t length, struct weir_error *error)
{
    struct weir_output output;
    enum weir_status status = weir_output_begin(&output, kind, path, error);
    if (status != WEIR_OK)
        return status;
    weir_output_write(&output, bytes, length);
    return weir_output_commit(&output, error);
}
