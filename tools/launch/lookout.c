/* Under mpirun, all that the ranks may share is the trace folder. So rank 0, when it has been idle
 * for the stall time, reads the others' progress from there. If two such looks find the same
 * records, it asks the doctor, and tells the other ranks of a hang by making an empty file.
 *
 * The file is named like a trace file, so that the next run replaces it if this one is killed. */
#include "launch/lookout.h"

#include <unistd.h>

#include "trace/trace.h"

static char *call_path(const struct weir_lookout *lookout)
{
    return g_build_filename(lookout->crew->settings.trace_dir, "hung" WEIR_FILE_SUFFIX, NULL);
}

bool weir_lookout_has_called(const struct weir_lookout *lookout)
{
    g_autofree char *path = call_path(lookout);
    return lookout->crew->outcome->trace_path && access(path, F_OK) == 0;
}

void weir_lookout_stand_down(const struct weir_lookout *lookout)
{
    g_autofree char *path = call_path(lookout);
    if (weir_lookout_has_called(lookout))
        unlink(path);
}

/* How many records the job has made. 0 if a rank is out of sight, or will go on by itself. */
static uint64_t count_if_idle(const struct weir_trace *trace)
{
    const struct weir_trace_info *info = weir_trace_info(trace);
    struct {
        uint64_t records;
        enum weir_activity activity;
    } *last = g_malloc0_n(info->ranks, sizeof *last);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        const struct weir_record *record = &moment->record;
        last[record->rank].records = record->seq;
        if (record->kind == WEIR_KIND_PROGRAM)
            last[record->rank].activity = record->program.activity;
    }
    weir_cursor_free(cursor);
    uint64_t records = 0;
    bool idle = true;
    for (uint32_t rank = 0; rank < info->ranks; rank++) {
        idle &= last[rank].records && last[rank].activity != WEIR_COMPUTING &&
                last[rank].activity != WEIR_POLLING;
        records += last[rank].records;
    }
    g_free(last);
    return idle ? records : 0;
}

static bool job_stood_still(struct weir_lookout *lookout)
{
    uint64_t before = lookout->job_records;
    struct weir_trace *trace = NULL;
    if (weir_trace_open(lookout->crew->outcome->trace_path, &trace, NULL) != WEIR_OK)
        return false;
    lookout->job_records = count_if_idle(trace);
    weir_trace_close(trace);
    return before && before == lookout->job_records;
}

static bool call_if_hung(struct weir_lookout *lookout)
{
    if (!job_stood_still(lookout))
        return false;
    g_autofree char *path = call_path(lookout);
    struct weir_verdict *verdict = weir_crew_ask_doctor(lookout->crew);
    bool hung = verdict->kind != WEIR_VERDICT_RUNNING && job_stood_still(lookout) &&
                g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0666, NULL);
    if (hung)
        lookout->crew->outcome->verdict = verdict;
    else
        weir_verdict_free(verdict);
    return hung;
}

bool weir_lookout_look(struct weir_lookout *lookout)
{
    const struct weir_crew *crew = lookout->crew;
    uint64_t records = crew->reports[lookout->rank].records;
    bool moved = records != lookout->own_records;
    if (!moved && weir_crew_now_ns() - lookout->looked_at < crew->plan->stall_ns)
        return false;
    bool hung =
        !moved && (lookout->rank == 0 ? call_if_hung(lookout) : weir_lookout_has_called(lookout));
    lookout->own_records = records;
    lookout->looked_at = weir_crew_now_ns();
    return hung;
}
