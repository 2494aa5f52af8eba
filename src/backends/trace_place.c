/* Nobody knows beforehand which run will hang, so every run is recorded. Without a trace_dir the
 * ranks share a private temporary folder named after the job. Each that ends well leaves a mark,
 * and the last removes it all: one that finishes early may yet be the reason why another hangs.
 * What a failed or killed job leaves behind is its trace. */
#include "backends/trace_place.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/job/job.h"

#define MARK "ended-well-"

static enum weir_status open_temporary(struct weir_trace_place *place,
                                       struct weir_writer_plan *plan, struct weir_writer **writer,
                                       struct weir_error *error)
{
    snprintf(place->temporary, sizeof place->temporary, "%s/weir-trace-%016" PRIx64,
             weir_temporary_root(), plan->job);
    snprintf(place->mark, sizeof place->mark, "%s/" MARK "%u", place->temporary, plan->first_rank);
    plan->directory = place->temporary;
    if (mkdir(place->temporary, S_IRWXU) != 0 && errno != EEXIST)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot make %s: %s", place->temporary,
                         strerror(errno));
    enum weir_status status = weir_folder_check_private(place->temporary, error);
    if (status != WEIR_OK)
        return status;
    rmdir(place->mark); /* This rank may have had a context before. */
    return weir_writer_open(plan, writer, error);
}

enum weir_status weir_trace_place_open(struct weir_trace_place *place,
                                       struct weir_writer_plan *plan, struct weir_error *error)
{
    const struct weir_settings *settings = plan->settings;
    struct weir_writer *writer = NULL;
    struct weir_error trouble = {WEIR_OK};
    enum weir_status status = WEIR_OK;
    plan->directory = settings->trace_dir;
    if (settings->trace != WEIR_TRACE_OFF)
        status = *settings->trace_dir ? weir_writer_open(plan, &writer, error)
                                      : open_temporary(place, plan, &writer, &trouble);
    weir_recorder_init(&place->recorder, settings, writer, plan->first_rank);
    if (trouble.status == WEIR_OK)
        return status;
    /* A trace that nobody asked for must not stop the program. */
    weir_warn(&place->recorder, "running without a trace: %s", trouble.message);
    return WEIR_OK;
}

/* Not a note, since a trace should hold no paths. */
static void say_where(const struct weir_trace_place *place)
{
    char text[WEIR_PATH_BYTES + 64];
    snprintf(text, sizeof text, "something failed; to see what: weir doctor %s", place->temporary);
    if (place->recorder.on_note)
        place->recorder.on_note(place->recorder.note_user, true, text);
}

static void remove_if_all_ended_well(const struct weir_trace_place *place)
{
    DIR *folder = opendir(place->temporary);
    if (!folder)
        return;
    uint32_t marks = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        marks += strncmp(entry->d_name, MARK, strlen(MARK)) == 0;
    rewinddir(folder);
    for (const struct dirent *entry; marks >= place->ranks_here && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && unlinkat(dirfd(folder), entry->d_name, 0) != 0)
            unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR);
    closedir(folder);
    rmdir(place->temporary);
}

void weir_trace_place_close(struct weir_trace_place *place)
{
    bool temporary = place->recorder.writer && *place->temporary;
    weir_writer_close(place->recorder.writer);
    if (temporary && place->recorder.failed)
        say_where(place);
    else if (temporary && mkdir(place->mark, S_IRWXU) == 0)
        remove_if_all_ended_well(place);
}
