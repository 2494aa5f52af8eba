/* The notice board of a job on one host: a folder that only its owner can enter.
 *
 * Each notice is a symbolic link whose target is the text. A link is made in one system call and
 * read in one, so nobody sees half a notice, and of several ranks that make the same link exactly
 * one succeeds. That is all the locking there is. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/job/board.h"

struct path {
    char text[PATH_MAX];
};

static struct path path_of(const char *folder, const char *topic, uint32_t round, uint32_t rank)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s-%u-%u", folder, topic, round, rank);
    return path;
}

static struct path address_of(const struct weir_job *job, uint32_t rank)
{
    return path_of(job->folder, "address", 0, rank);
}

static bool read_notice(const struct path *path, struct weir_notice *notice)
{
    ssize_t length = readlink(path->text, notice->text, sizeof notice->text - 1);
    notice->text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* A notice that is already there stays. */
static enum weir_status post(const struct path *path, const char *text, struct weir_error *error)
{
    if (symlink(text, path->text) == 0 || errno == EEXIST)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot write %s: %s", path->text, strerror(errno));
}

static enum weir_status agree_on_secret(const char *folder, struct weir_notice *secret,
                                        struct weir_error *error)
{
    struct path path = path_of(folder, "secret", 0, 0);
    enum weir_status status = post(&path, secret->text, error);
    read_notice(&path, secret);
    return status;
}

static void withdraw(const struct weir_job *job)
{
    struct path path = address_of(job, job->rank);
    unlink(path.text);
}

static enum weir_status meet(const struct weir_job *job, const struct weir_notice *address,
                             struct weir_notice *secret, struct weir_error *error)
{
    enum weir_status status = weir_folder_check_private(job->folder, error);
    if (status == WEIR_OK)
        status = agree_on_secret(job->folder, secret, error);
    if (status != WEIR_OK)
        return status;
    withdraw(job); /* An earlier life of this rank may have died with its address up. */
    struct path path = address_of(job, job->rank);
    return post(&path, address->text, error);
}

static bool find(const struct weir_job *job, uint32_t rank, struct weir_notice *address)
{
    struct path path = address_of(job, rank);
    return read_notice(&path, address);
}

static enum weir_status fence_enter(struct weir_job *job, struct weir_error *error)
{
    struct path path = path_of(job->folder, "fence", job->fences, job->rank);
    return post(&path, "here", error);
}

static enum weir_status fence_test(struct weir_job *job, struct weir_error *error)
{
    for (; job->arrived < job->ranks; job->arrived++) {
        struct path path = path_of(job->folder, "fence", job->fences, job->arrived);
        struct weir_notice notice;
        if (read_notice(&path, &notice))
            continue;
        if (access(job->folder, F_OK) == 0)
            return WEIR_AGAIN;
        return WEIR_FAIL(error, WEIR_ERR_PEER_GONE, "the job's folder has been removed");
    }
    return WEIR_OK;
}

const struct weir_notice_board weir_folder_board = {meet, find, fence_enter, fence_test, withdraw};

const char *weir_temporary_root(void)
{
    const char *root = getenv("TMPDIR");
    return root && *root ? root : P_tmpdir;
}

enum weir_status weir_folder_check_private(const char *folder, struct weir_error *error)
{
    struct stat about;
    if (lstat(folder, &about) != 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s: %s", folder, strerror(errno));
    if (!S_ISDIR(about.st_mode) || about.st_uid != geteuid() || about.st_mode & (S_IRWXG | S_IRWXO))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%s is not a folder that only you can enter, as `mktemp -d` makes",
                         folder);
    return WEIR_OK;
}

enum weir_status weir_job_folder_make(char **folder, struct weir_error *error)
{
    *folder = NULL;
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/weir-job-XXXXXX", weir_temporary_root());
    if (!mkdtemp(path.text))
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot make the job's folder in %s: %s",
                         weir_temporary_root(), strerror(errno));
    /* Absolute, in case a rank changes its directory. */
    if (!(*folder = realpath(path.text, NULL))) {
        rmdir(path.text);
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    }
    struct weir_notice secret;
    enum weir_status status = weir_secret_invent(&secret, error);
    if (status == WEIR_OK && (status = agree_on_secret(*folder, &secret, error)) == WEIR_OK)
        return WEIR_OK;
    weir_job_folder_remove(*folder);
    *folder = NULL;
    return status;
}

void weir_job_folder_remove(char *folder)
{
    DIR *entries = folder ? opendir(folder) : NULL;
    if (entries) {
        for (const struct dirent *entry; (entry = readdir(entries));)
            unlinkat(dirfd(entries), entry->d_name, 0);
        closedir(entries);
        rmdir(folder);
    }
    free(folder);
}
