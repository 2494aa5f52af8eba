/* Packing what the guest needs before it can see the host's files.
 *
 * init.sh is the same for every run. What differs (the command, the environment, the folders) goes
 * beside it as a file of shell definitions, in which every word from outside is quoted. The
 * environment may hold secrets, so the archive exists only in memory. */
#include "softroce/initrd.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console/program.h"
#include "softroce/cpio.h"
#include "softroce/folders.h"

static const unsigned char init_script[] = {
#include "softroce/init.sh.inc"
};

static void add_words(GString *script, const char *const *words)
{
    for (; *words; words++) {
        g_autofree char *quoted = g_shell_quote(*words);
        g_string_append_printf(script, " %s", quoted);
    }
}

static void define(GString *script, const char *name, const char *value)
{
    g_autofree char *quoted = g_shell_quote(value);
    g_string_append_printf(script, "%s=%s\n", name, quoted);
}

static void define_settings(GString *script, const char *rdma)
{
    g_autofree char *hosts = realpath("/etc/hosts", NULL);
    define(script, "DEVICE", WEIR_SOFTROCE_DEVICE);
    define(script, "LINK", WEIR_SOFTROCE_LINK);
    define(script, "ADDRESS", WEIR_SOFTROCE_ADDRESS);
    define(script, "MTU", WEIR_SOFTROCE_MTU);
    define(script, "GRACE_SECONDS", G_STRINGIFY(WEIR_JOB_GRACE_SECONDS));
    define(script, "NAME", g_get_host_name());
    define(script, "HOSTS_FILE", hosts ? hosts : "");
    define(script, "RDMA", rdma);

    mode_t mask = umask(0);
    umask(mask);
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    g_string_append_printf(script, "UMASK=%03o\nOPEN_FILES=%ju\n", mask, (uintmax_t)files.rlim_cur);
}

static void define_folders(GString *script, const GArray *folders)
{
    g_string_append(script, "each_folder() {\n");
    for (guint i = 0; i < folders->len; i++) {
        const struct weir_folder *folder = &g_array_index(folders, struct weir_folder, i);
        g_string_append_printf(script, "\"$1\" %s %u", folder->shared ? "share" : "scratch", i);
        add_words(script, WEIR_ARGV(folder->path));
        g_string_append_c(script, '\n');
    }
    g_string_append(script, "}\n");
}

/* The command runs as the caller, so that files and programs treat it alike in both places. It may
 * also change the guest's network, which is its own. */
static void add_identity(GString *script)
{
    g_string_append_printf(script, " --reuid=%u --regid=%u --groups=%u", geteuid(), getegid(),
                           getegid());
    int count = getgroups(0, NULL);
    gid_t *groups = g_new(gid_t, (gsize)count + 1);
    count = getgroups(count, groups);
    for (int i = 0; i < count; i++)
        g_string_append_printf(script, ",%u", groups[i]);
    g_free(groups);
    g_string_append(script, " --inh-caps=+net_admin --ambient-caps=+net_admin --");
}

static void define_command(GString *script, char **command, const char *setpriv)
{
    g_autofree char *here = g_get_current_dir();
    g_auto(GStrv) environment = g_get_environ();
    g_string_append(script, "become_command() {\nexec chroot .");
    add_words(script, WEIR_ARGV("/usr/bin/env", "-i", "-C", here, "--"));
    add_words(script, (const char *const *)environment);
    add_words(script, WEIR_ARGV(setpriv));
    add_identity(script);
    add_words(script, (const char *const *)command);
    g_string_append(script, "\n}\n");
}

static bool add_job(GByteArray *archive, const struct weir_softroce_job *job, const GArray *folders,
                    struct weir_error *error)
{
    g_autofree char *rdma = weir_program_find("rdma", error);
    g_autofree char *setpriv = rdma ? weir_program_find("setpriv", error) : NULL;
    if (!setpriv)
        return false;
    g_autoptr(GString) script = g_string_new(NULL);
    define_settings(script, rdma);
    define_folders(script, folders);
    define_command(script, job->command, setpriv);
    weir_cpio_add(archive, "job", script->str, script->len);
    return true;
}

/* A program that names an interpreter needs libraries, and the archive has none. */
static bool is_static(const char *program, size_t size)
{
    ElfW(Ehdr) file;
    if (size < sizeof file || memcmp(program, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&file, program, sizeof file);
    for (size_t i = 0; i < file.e_phnum; i++) {
        ElfW(Phdr) segment;
        size_t at = file.e_phoff + i * sizeof segment;
        if (at > size - sizeof segment)
            return false;
        memcpy(&segment, program + at, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

static bool add_busybox(GByteArray *archive, struct weir_error *error)
{
    g_autofree char *path = weir_program_find("busybox", error);
    g_autofree char *program = NULL;
    gsize size;
    if (!path)
        return false;
    if (!g_file_get_contents(path, &program, &size, NULL) || !is_static(program, size)) {
        weir_error_set(error, WEIR_ERR_SYSTEM,
                       "%s is not linked statically; install the package busybox-static", path);
        return false;
    }
    weir_cpio_add(archive, "busybox", program, size);
    return true;
}

int weir_initrd_make(const struct weir_softroce_job *job, const struct weir_kernel *kernel,
                     const GArray *folders, struct weir_error *error)
{
    g_autoptr(GByteArray) archive = g_byte_array_new();
    if (!add_busybox(archive, error) || !add_job(archive, job, folders, error))
        return -1;
    weir_cpio_add(archive, "init", init_script, sizeof init_script);
    g_byte_array_append(archive, kernel->modules->data, kernel->modules->len);
    weir_cpio_finish(archive);
    return weir_memory_file_new(archive->data, archive->len, error);
}
