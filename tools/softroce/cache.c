/* Kernels that come as packages: fetched, unpacked and boiled down once, then kept.
 *
 * Nothing is installed, so no root is needed and the host's boot set-up stays as it is. An entry is
 * built under a lock and gets its name by a rename, so one that exists is complete, however many
 * runs start together and wherever one is interrupted. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console/program.h"
#include "softroce/image.h"
#include "softroce/kernel.h"

/* Follows a package's dependencies to those that hold one version's image and modules. Debian has
 * one such package and Ubuntu three. */
static bool find_packages(GPtrArray *found, const char *package, struct weir_error *error)
{
    g_autoptr(GBytes) text =
        weir_program_read(WEIR_ARGV("apt-cache", "depends", package), NULL, error);
    if (!text)
        return false;
    g_autoptr(GRegex) pattern =
        g_regex_new("Depends: (linux-(image|modules|modules-extra)-[0-9]\\S*)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(pattern, g_bytes_get_data(text, NULL), 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (g_ptr_array_find_with_equal_func(found, name, g_str_equal, NULL))
            continue;
        g_ptr_array_add(found, g_strdup(name));
        if (!find_packages(found, name, error))
            return false;
    }
    return true;
}

static enum weir_status download(const char *folder, struct weir_error *error)
{
    static const char *const current[] = {"linux-image-" WEIR_KERNEL_ARCHITECTURE, /* Debian */
                                          "linux-image-generic"};                  /* Ubuntu */
    g_autofree char *apt = weir_program_find("apt-cache", error);
    if (!apt)
        return error->status;
    g_autoptr(GPtrArray) packages = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(current) && packages->len == 0; i++)
        find_packages(packages, current[i], error);
    if (packages->len == 0)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM,
                         "apt knows neither %s nor %s; run 'apt-get update', or use --kernel",
                         current[0], current[1]);
    for (guint i = 0; i < packages->len; i++) {
        const char *name = packages->pdata[i];
        fprintf(stderr, "%s: fetching %s (once; it is not installed)\n", g_get_prgname(), name);
        if (weir_program_run(WEIR_ARGV("apt-get", "download", name), folder, error) != WEIR_OK) {
            weir_error_prefix(error, "no kernel; run 'apt-get update', or use --kernel: ");
            return error->status;
        }
    }
    return WEIR_OK;
}

static enum weir_status unpack(const char *package, const char *tree, struct weir_error *error)
{
    return weir_program_run(WEIR_ARGV("dpkg-deb", "-x", package, tree), NULL, error);
}

static enum weir_status unpack_distribution(const char *folder, const char *tree,
                                            struct weir_error *error)
{
    enum weir_status status = download(folder, error);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; status == WEIR_OK && entries && (entry = g_dir_read_name(entries));) {
        g_autofree char *package = g_build_filename(folder, entry, NULL);
        if (g_str_has_suffix(entry, ".deb"))
            status = unpack(package, tree, error);
    }
    return status;
}

static enum weir_status keep(const char *folder, const char *name, const void *bytes, size_t size,
                             struct weir_error *error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) failure = NULL;
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    if (!g_file_set_contents_full(path, bytes, (gssize)size, flags, 0644, &failure))
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "%s", failure->message);
    return WEIR_OK;
}

/* Keeps the image and the wanted modules: a small part of what the packages hold. */
static enum weir_status boil_down(const char *tree, const char *folder, struct weir_error *error)
{
    struct weir_kernel kernel = {0};
    enum weir_status status = weir_kernel_read(&kernel, tree, error);
    if (status == WEIR_OK)
        status = keep(folder, "modules", kernel.modules->data, kernel.modules->len, error);
    if (status == WEIR_OK) {
        g_autoptr(GBytes) image = weir_image_read(kernel.image, error);
        status = image ? keep(folder, "image", g_bytes_get_data(image, NULL),
                              g_bytes_get_size(image), error)
                       : error->status;
    }
    weir_kernel_clear(&kernel);
    return status;
}

static enum weir_status cannot_write(const char *path, struct weir_error *error)
{
    return WEIR_FAIL(error, WEIR_ERR_SYSTEM,
                     "cannot write %s: %s; set XDG_CACHE_HOME to a folder of yours", path,
                     g_strerror(errno));
}

static enum weir_status build_entry(const char *entry, const char *package,
                                    struct weir_error *error)
{
    g_autofree char *work = g_strconcat(entry, ".partial", NULL);
    g_autofree char *tree = g_build_filename(work, "tree", NULL);
    g_autofree char *kept = g_build_filename(work, "kept", NULL);
    enum weir_status status = weir_program_run(WEIR_ARGV("rm", "-rf", work, entry), NULL, error);
    if (status == WEIR_OK && g_mkdir_with_parents(kept, 0755) != 0)
        status = cannot_write(kept, error);
    if (status == WEIR_OK)
        status = package ? unpack(package, tree, error) : unpack_distribution(work, tree, error);
    if (status == WEIR_OK)
        status = boil_down(tree, kept, error);
    if (status == WEIR_OK && rename(kept, entry) != 0)
        status = cannot_write(entry, error);
    struct weir_error ignored; /* The next build starts by trying again. */
    weir_program_run(WEIR_ARGV("rm", "-rf", work), NULL, &ignored);
    return status;
}

static bool read_entry(struct weir_kernel *kernel, const char *entry)
{
    g_autofree char *image = g_build_filename(entry, "image", NULL);
    g_autofree char *modules = g_build_filename(entry, "modules", NULL);
    char *bytes;
    gsize size;
    if (access(image, R_OK) != 0 || !g_file_get_contents(modules, &bytes, &size, NULL))
        return false;
    kernel->image = g_steal_pointer(&image);
    kernel->modules = g_byte_array_new_take((guint8 *)bytes, size);
    return true;
}

static enum weir_status get_cached(struct weir_kernel *kernel, const char *identity,
                                   const char *package, struct weir_error *error)
{
    g_autofree char *modules = weir_kernel_wanted_modules();
    g_autofree char *key = g_strjoin(" ", WEIR_KERNEL_ARCHITECTURE, identity, modules, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    g_autofree char *home = g_canonicalize_filename(g_get_user_cache_dir(), NULL);
    g_autofree char *folder = g_build_filename(home, "weir", "kernels", NULL);
    g_autofree char *entry = g_strdup_printf("%s/%.16s", folder, hash);
    if (read_entry(kernel, entry))
        return WEIR_OK;

    g_autofree char *lock_path = g_strconcat(entry, ".lock", NULL);
    int lock = g_mkdir_with_parents(folder, 0755) == 0
                   ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0644)
                   : -1;
    if (lock < 0)
        return cannot_write(folder, error);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        fprintf(stderr, "%s: waiting for another run to unpack the kernel\n", g_get_prgname());
        flock(lock, LOCK_EX);
    }
    enum weir_status status = WEIR_OK;
    if (!read_entry(kernel, entry) && (status = build_entry(entry, package, error)) == WEIR_OK &&
        !read_entry(kernel, entry))
        status = cannot_write(entry, error);
    close(lock);
    return status;
}

enum weir_status weir_kernel_get(struct weir_kernel *kernel, const char *source,
                                 struct weir_error *error)
{
    if (!source) {
        /* Not the package's version: asking apt is slow, and its lists may be gone by now. */
        g_autofree char *release = g_get_os_info(G_OS_INFO_KEY_VERSION_CODENAME);
        return get_cached(kernel, release ? release : "", NULL, error);
    }
    struct stat file;
    if (!g_str_has_suffix(source, ".deb") || stat(source, &file) != 0 || !S_ISREG(file.st_mode))
        return weir_kernel_read(kernel, source, error);
    g_autofree char *package = g_canonicalize_filename(source, NULL);
    g_autofree char *identity = g_strdup_printf("%s %jd %jd.%ld", package, (intmax_t)file.st_size,
                                                (intmax_t)file.st_mtime, file.st_mtim.tv_nsec);
    return get_cached(kernel, identity, package, error);
}
