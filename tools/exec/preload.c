/* Getting our libraries into the command and all its descendants. Preloading catches the programs
 * that link libibverbs, and the library path those that dlopen() it by another name. */
#include <elf.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "console/program.h"
#include "exec/job.h"

#define STAND_IN "libibverbs.so.1"
#define STAND_IN_CM "librdmacm.so.1"
#define SLEEP "libweir-sleep.so"
#define TAP "libweir-tap.so"
/* The loader splits its lists at these, and knows no way to quote them. */
#define SEPARATORS " :;$"

void weir_job_set_variable(struct weir_exec_job *job, const char *name, const char *value)
{
    job->environment = value ? g_environ_setenv(job->environment, name, value, TRUE)
                             : g_environ_unsetenv(job->environment, name);
}

/* Puts `first` in front, and takes out what an enclosing `weir exec` put there. */
static void prepend(struct weir_exec_job *job, const char *name, const char *first)
{
    const char *before = g_environ_getenv(job->environment, name);
    g_auto(GStrv) entries = g_strsplit(before ? before : "", ":", -1);
    g_autoptr(GString) list = g_string_new(first);
    for (char **entry = entries; *entry; entry++)
        if (!strstr(*entry, "/" WEIR_PREMISES_PREFIX) && !strstr(*entry, "/lib/weir/exec") &&
            !strstr(*entry, "/lib/weir/tap"))
            g_string_append_printf(list, "%s%s", list->len ? ":" : "", *entry);
    weir_job_set_variable(job, name, list->len ? list->str : NULL);
}

/* Whether it is a program for this machine that names no loader. */
static bool is_static(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size < sizeof(ElfW(Ehdr)))
        return false;
    const char *bytes = g_mapped_file_get_contents(file);
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    memcpy(&header, bytes, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment ||
        header.e_phoff > size || header.e_phnum > (size - header.e_phoff) / sizeof segment)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        memcpy(&segment, bytes + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

static char *find_libraries(struct weir_exec_job *job, const char *kind, const char *needed,
                            struct weir_error *error)
{
    g_autofree char *relative = g_build_filename("lib/weir", kind, NULL);
    g_autofree char *folder = weir_installed_path(relative);
    g_autofree char *library = g_build_filename(folder, needed, NULL);
    if (access(library, R_OK) != 0) {
        weir_error_set(error, WEIR_ERR_SYSTEM, "cannot read %s, which is installed with weir: %s",
                       library, g_strerror(errno));
        return NULL;
    }
    if (!strpbrk(folder, SEPARATORS))
        return g_steal_pointer(&folder);
    if (!job->premises.folder && weir_premises_enter(&job->premises, NULL, error) != WEIR_OK)
        return NULL;
    g_autofree char *link = weir_premises_path(&job->premises, "lib");
    if (symlink(folder, link) == 0 || errno == EEXIST)
        return g_steal_pointer(&link);
    weir_error_set(error, WEIR_ERR_SYSTEM, "cannot make %s: %s", link, g_strerror(errno));
    return NULL;
}

enum weir_status weir_preload_arrange(struct weir_exec_job *job, struct weir_error *error)
{
    const struct weir_exec_plan *plan = job->plan;
    if (plan->device == WEIR_EXEC_UNTOUCHED)
        return WEIR_OK;
    bool simulated = plan->device == WEIR_EXEC_SIMULATED;
    const char *needed = simulated ? STAND_IN : TAP;
    g_autofree char *folder = find_libraries(job, simulated ? "exec" : "tap", needed, error);
    if (!folder)
        return error->status;
    const char *names[] = {needed, STAND_IN_CM, plan->deterministic ? SLEEP : NULL};
    g_autoptr(GString) preload = g_string_new(NULL);
    for (size_t i = 0; i < WEIR_LEN(names) && names[i]; i++) {
        g_autofree char *library = g_build_filename(folder, names[i], NULL);
        if (access(library, R_OK) == 0)
            g_string_append_printf(preload, "%s%s", i ? ":" : "", library);
    }
    prepend(job, "LD_PRELOAD", preload->str);
    prepend(job, "LD_LIBRARY_PATH", simulated ? folder : "");
    /* ASan wants to be loaded first, in case the library before it replaces malloc. Ours do not. */
    prepend(job, "ASAN_OPTIONS", "verify_asan_link_order=0");

    /* It is still run, since it may be a shell or a launcher whose children can be reached. */
    g_autofree char *program = g_find_program_in_path(plan->argv[0]);
    if (program && is_static(program))
        fprintf(stderr,
                "%s: warning: %s is linked statically, so its own verbs calls cannot be %s; link "
                "it with the shared libibverbs\n",
                g_get_prgname(), plan->argv[0], simulated ? "simulated" : "recorded");
    return WEIR_OK;
}
