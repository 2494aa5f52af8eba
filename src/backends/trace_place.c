/* Nobody knows beforehand which run will hang, so every run is recorded. Without a trace_dir the
 * ranks share a private temporary folder named after the job, and each removes its own file if it
 * ends well. What a failed or killed job leaves behind is its trace. */
#include "backends/trace_place.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/job/job.h"

enum {
    HOLD_ATTEMPTS = 8
};

/* A rank that finishes early removes the folder if it is empty. So another, still starting, puts
 * something in it until its own file is there. */
static enum weir_status hold_folder(const char *folder, const char *hold, struct weir_error *error)
{
    for (int attempt = 0; attempt < HOLD_ATTEMPTS; attempt++) {
        if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
            break;
        if (mkdir(hold, S_IRWXU) == 0 || errno == EEXIST)
            return weir_folder_check_private(folder, error);
    }
    return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot make %s: %s", folder, strerror(errno));
}

static enum weir_status open_temporary(struct weir_trace_place *place,
                                       struct weir_writer_plan *plan, struct weir_writer **writer,
                                       struct weir_error *error)
{
    char hold[WEIR_PATH_BYTES + 32];
    snprintf(place->temporary, sizeof place->temporary, "%s/weir-trace-%016" PRIx64,
             weir_temporary_root(), plan->job);
    snprintf(hold, sizeof hold, "%s/starting-%u", place->temporary, plan->first_rank);
    plan->directory = place->temporary;
    enum weir_status status = hold_folder(place->temporary, hold, error);
    if (status == WEIR_OK)
        status = weir_writer_open(plan, writer, error);
    rmdir(hold);
    return status;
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

void weir_trace_place_close(struct weir_trace_place *place)
{
    struct weir_writer *writer = place->recorder.writer;
    if (writer && *place->temporary) {
        if (place->recorder.failed)
            say_where(place);
        else
            unlink(writer->path);
    }
    weir_writer_close(writer);
    if (*place->temporary)
        rmdir(place->temporary); /* Works only for the last to leave. */
}
