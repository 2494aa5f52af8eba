/* Picking what the guest needs out of a kernel's files.
 *
 * A distribution's kernel has thousands of modules and the guest needs about twenty. A package that
 * was unpacked but not installed has no dependency index, and making one reads every module, so we
 * ask only the wanted ones what they depend on. A module is always added after its dependencies. */
#include "softroce/kernel.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console/program.h"
#include "softroce/cpio.h"

static const struct {
    const char *name;
    bool optional;
} wanted[] = {
    {"virtio_pci"}, {"virtio_console"}, {"9pnet_virtio"},        {"9p"},
    {"overlay"},    {"dummy"},          {"crc32_generic", true}, /* Older rdma_rxe looks it up at
                                                                    run time, without depending on
                                                                    it. */
    {"rdma_rxe"},   {"rdma_ucm"},       {"sch_netem", true},     /* Lets a command lose and delay
                                                                    packets with tc. */
};

static const struct {
    const char *suffix, *program;
} packings[] = {{".ko.xz", "xz"}, {".ko.zst", "zstd"}, {".ko.gz", "gzip"}};

struct picker {
    GHashTable *files;   /* Module name to path. */
    GHashTable *present; /* Names that are built in, or already added. */
    GByteArray *archive;
    unsigned added;
};

/* "net/a-b.ko.xz" holds the module a_b. */
static char *module_name(const char *path)
{
    char *name = g_path_get_basename(path);
    name[strcspn(name, ".")] = '\0';
    return g_strdelimit(name, "-", '_');
}

static void index_files(struct picker *picker, const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, entry, NULL);
        if (strstr(entry, ".ko"))
            g_hash_table_insert(picker->files, module_name(entry), g_steal_pointer(&path));
        else if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK)) /* "build" leads to the sources. */
            index_files(picker, path);
    }
}

static void index_built_in(struct picker *picker, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "modules.builtin", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_hash_table_add(picker->present, module_name(*line));
}

/* Unpacked here because not every busybox can, and an emulated one would be slow at it. */
static GBytes *read_module(const char *path, struct weir_error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(packings); i++)
        if (g_str_has_suffix(path, packings[i].suffix))
            return weir_program_read(WEIR_ARGV(packings[i].program, "-dc", path), NULL, error);
    return weir_program_read(WEIR_ARGV("cat", path), NULL, error);
}

static bool add_module(struct picker *picker, const char *name, struct weir_error *error);

static bool add_dependencies(struct picker *picker, const char *path, struct weir_error *error)
{
    g_autoptr(GBytes) list =
        weir_program_read(WEIR_ARGV("modinfo", "-F", "depends", path), NULL, error);
    if (!list)
        return false;
    g_auto(GStrv) names = g_strsplit_set(g_bytes_get_data(list, NULL), ",\n", -1);
    for (char **name = names; *name; name++)
        if (**name && !add_module(picker, g_strdelimit(*name, "-", '_'), error))
            return false;
    return true;
}

static bool add_module(struct picker *picker, const char *name, struct weir_error *error)
{
    if (!g_hash_table_add(picker->present, g_strdup(name)))
        return true;
    const char *path = g_hash_table_lookup(picker->files, name);
    if (!path) {
        weir_error_set(error, WEIR_ERR_SYSTEM,
                       "the kernel has no module %s; Ubuntu's needs linux-modules and "
                       "linux-modules-extra unpacked into the same folder as its image",
                       name);
        return false;
    }
    g_autoptr(GBytes) module =
        add_dependencies(picker, path, error) ? read_module(path, error) : NULL;
    if (!module)
        return false;
    g_autofree char *entry = g_strdup_printf("%02u-%s.ko", picker->added++, name);
    weir_cpio_add(picker->archive, entry, g_bytes_get_data(module, NULL), g_bytes_get_size(module));
    return true;
}

static enum weir_status pick_modules(GByteArray *archive, const char *folder,
                                     struct weir_error *error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct picker picker = {files, present, archive};
    index_files(&picker, folder);
    index_built_in(&picker, folder);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        bool skip = wanted[i].optional && !g_hash_table_contains(files, wanted[i].name);
        if (!skip && !add_module(&picker, wanted[i].name, error))
            return error->status;
    }
    return WEIR_OK;
}

/* ROOT/boot/vmlinuz-VERSION has its modules under ROOT; a stray copy may be of an installed one. */
static char *find_modules(const char *image)
{
    g_autofree char *boot = g_path_get_dirname(image);
    g_autofree char *name = g_path_get_basename(image);
    const char *dash = strchr(name, '-');
    const char *const places[][2] = {
        {boot, "../lib/modules"}, {boot, "../usr/lib/modules"}, {"/", "lib/modules"}};
    for (size_t i = 0; dash && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_build_filename(places[i][0], places[i][1], dash + 1, NULL);
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

static char *find_newest_image(const char *root)
{
    g_autofree char *boot = g_build_filename(root, "boot", NULL);
    g_autoptr(GDir) entries = g_dir_open(boot, 0, NULL);
    char *newest = NULL;
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(boot, entry, NULL);
        if (g_str_has_prefix(entry, "vmlinuz-") && (!newest || strverscmp(path, newest) > 0)) {
            g_free(newest);
            newest = g_steal_pointer(&path);
        }
    }
    return newest;
}

enum weir_status weir_kernel_read(struct weir_kernel *kernel, const char *source,
                                  struct weir_error *error)
{
    g_autofree char *path = realpath(source, NULL);
    if (!path)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "no kernel at %s: %s", source, g_strerror(errno));
    kernel->modules = g_byte_array_new();
    kernel->image =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? find_newest_image(path) : g_strdup(path);
    if (!kernel->image)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "no boot/vmlinuz-VERSION in %s", source);
    if (access(kernel->image, R_OK) != 0)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM,
                         "cannot read %s: %s; leave out --kernel to fetch a copy", kernel->image,
                         g_strerror(errno));
    /* An image with no modules may have everything built in. If not, its boot will say so. */
    g_autofree char *modules = find_modules(kernel->image);
    return modules ? pick_modules(kernel->modules, modules, error) : WEIR_OK;
}

void weir_kernel_clear(struct weir_kernel *kernel)
{
    g_clear_pointer(&kernel->image, g_free);
    g_clear_pointer(&kernel->modules, g_byte_array_unref);
}

char *weir_kernel_wanted_modules(void)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        g_string_append_printf(names, "%s ", wanted[i].name);
    return g_string_free(names, FALSE);
}
