#include "support/forge.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/core.h"
#include "trace/dump.h"
#include "trace/folder.h"
#include "trace/spool.h"

static void choose_settings(const struct weir_forge_plan *plan, struct weir_settings *settings)
{
    g_autofree char *text = g_strjoin(" ", "trace=full trace_tail=4k", plan->settings, NULL);
    g_auto(GStrv) assignments = g_strsplit(text, " ", -1);
    weir_settings_init(settings);
    for (char **assignment = assignments; *assignment; assignment++)
        g_assert_cmpint(weir_settings_assign(settings, *assignment, NULL), ==, WEIR_OK);
    if (plan->flaw)
        g_assert_cmpint(weir_settings_add_flaw(settings, plan->flaw, NULL), ==, WEIR_OK);
    g_assert_cmpint(weir_settings_resolve(settings, plan->ranks, NULL), ==, WEIR_OK);
}

struct weir_forge *weir_forge_new(const struct weir_forge_plan *plan)
{
    struct weir_settings settings;
    choose_settings(plan, &settings);
    struct weir_forge *forge = g_new0(struct weir_forge, 1);
    forge->owns_folder = !plan->folder;
    forge->folder = plan->folder ? g_strdup(plan->folder) : g_dir_make_tmp("forge-XXXXXX", NULL);
    forge->writers = g_ptr_array_new_with_free_func((GDestroyNotify)weir_writer_close);
    forge->rank = g_new0(struct weir_recorder, plan->ranks);
    struct weir_writer *writer = NULL;
    for (uint32_t rank = 0; rank < plan->ranks; rank++) {
        const struct weir_writer_plan file = {&settings,
                                              weir_machines,
                                              forge->folder,
                                              plan->job,
                                              plan->ranks,
                                              rank,
                                              plan->simulated ? plan->ranks : 1,
                                              plan->simulated,
                                              plan->scenario,
                                              plan->about};
        if (!writer || !plan->simulated) {
            g_assert_cmpint(weir_writer_open(&file, &writer, NULL), ==, WEIR_OK);
            g_ptr_array_add(forge->writers, writer);
        }
        weir_recorder_init(&forge->rank[rank], &settings, writer, rank);
    }
    return forge;
}

void weir_forge_finish(struct weir_forge *forge)
{
    g_ptr_array_set_size(forge->writers, 0);
}

static void remove_tree(const char *path)
{
    g_autoptr(GPtrArray) paths = weir_folder_list(path, NULL);
    for (guint i = 0; paths && i < paths->len; i++)
        remove_tree(paths->pdata[i]);
    g_assert_cmpint(g_remove(path), ==, 0);
}

void weir_forge_free(struct weir_forge *forge)
{
    g_ptr_array_unref(forge->writers);
    if (forge->owns_folder)
        remove_tree(forge->folder);
    g_free(forge->folder);
    g_free(forge->rank);
    g_free(forge);
}

char *weir_forge_path(const struct weir_forge *forge, const char *name)
{
    return g_build_filename(forge->folder, name, NULL);
}

struct weir_recorder *weir_forge_at(struct weir_forge *forge, uint32_t rank, uint64_t t)
{
    forge->rank[rank].now = t;
    return &forge->rank[rank];
}

struct weir_record weir_forge_message(enum weir_kind kind, int32_t peer, uint32_t number)
{
    struct weir_record record = weir_record_of(kind, peer);
    record.wire.type = WEIR_MESSAGE_EAGER;
    record.wire.spends = WEIR_LEDGER_PEER_CREDITS;
    record.wire.epoch = 1;
    record.wire.number = number;
    record.wire.length = 64;
    return record;
}

void weir_forge_put(struct weir_forge *forge, uint32_t rank, uint64_t t, struct weir_record record)
{
    weir_record(weir_forge_at(forge, rank, t), &record);
}

void weir_forge_filler(struct weir_forge *forge, uint32_t rank, size_t count)
{
    for (size_t i = 0; i < count; i++)
        weir_forge_put(forge, rank, forge->rank[rank].now + 1,
                       weir_record_of(WEIR_KIND_PROGRESS, WEIR_NO_PEER));
}

void weir_forge_patch(const struct weir_forge *forge, const char *name, uint64_t offset,
                      const void *bytes, size_t length)
{
    g_autofree char *path = weir_forge_path(forge, name);
    int fd = open(path, O_WRONLY);
    g_assert_cmpint(pwrite(fd, bytes, length, (off_t)offset), ==, (ssize_t)length);
    close(fd);
}

struct weir_file_header weir_forge_header(const struct weir_forge *forge, const char *name)
{
    g_autofree char *path = weir_forge_path(forge, name);
    struct weir_file_header header;
    int fd = open(path, O_RDONLY);
    g_assert_cmpuint(weir_read_at(fd, &header, sizeof header, 0), ==, sizeof header);
    close(fd);
    return header;
}

struct weir_trace *weir_forge_open(const char *path)
{
    struct weir_trace *trace = NULL;
    struct weir_error error;
    if (weir_trace_open(path, &trace, &error) != WEIR_OK)
        g_error("%s", error.message);
    return trace;
}

char *weir_forge_dump(const char *path, bool json)
{
    struct weir_trace *trace = weir_forge_open(path);
    int fd = memfd_create("dump", 0);
    g_assert_true(weir_dump(trace, &(struct weir_filter){.to_ns = UINT64_MAX}, json, fd));
    size_t length = (size_t)lseek(fd, 0, SEEK_CUR);
    char *text = g_malloc0(length + 1);
    weir_read_at(fd, text, length, 0);
    close(fd);
    weir_trace_close(trace);
    return text;
}

char *weir_forge_problems(const struct weir_trace *trace)
{
    return g_strjoinv("\n", (char **)weir_trace_info(trace)->problems);
}
