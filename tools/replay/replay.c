/* Deals a trace's records out to a player for each rank, a scene at a time. Ranks do not talk to
 * one another here: what each heard is in its own records. So any of a job's files replay. */
#include "replay/replay.h"

#include <inttypes.h>
#include <string.h>

#include "record/schema.h"
#include "replay/player.h"

struct stage {
    const struct weir_trace *trace;
    struct weir_replay *result;
    struct weir_player **players;
    struct weir_stop *stop; /* Or NULL. */
    struct weir_scratch scratch[2];
};

static enum weir_status read_settings(const struct weir_trace *trace, uint32_t rank,
                                      struct weir_settings *settings, struct weir_error *error)
{
    const struct weir_trace_info *info = weir_trace_info(trace);
    g_auto(GStrv) lines = g_strsplit(weir_trace_settings(trace, rank), "\n", -1);
    g_auto(GStrv) flaws = g_strsplit(info->sections[WEIR_SECTION_FLAWS], "\n", -1);
    enum weir_status status = WEIR_OK;
    weir_settings_init(settings);
    for (char **line = lines; *line && status == WEIR_OK; line++)
        status = **line ? weir_settings_assign(settings, *line, error) : WEIR_OK;
    for (char **flaw = flaws; *flaw && status == WEIR_OK; flaw++)
        status = **flaw ? weir_settings_add_flaw(settings, *flaw, error) : WEIR_OK;
    if (status == WEIR_OK)
        status = weir_settings_resolve(settings, info->ranks, error);
    if (status != WEIR_OK)
        weir_error_prefix(error, "the trace's settings cannot be used: ");
    return status;
}

static enum weir_status play_scene(struct stage *stage, uint32_t rank, struct weir_error *error)
{
    struct weir_player *player = stage->players[rank];
    struct weir_settings settings;
    if (!player->scene->len || player->muted)
        return WEIR_OK;
    if (!player->recorder.tap) {
        if (read_settings(stage->trace, rank, &settings, error) != WEIR_OK)
            return WEIR_ERR_INVALID;
        stage->result->ranks++;
    }
    return weir_player_play(player, &settings, error);
}

/* The rank's records stop here, perhaps in the middle of a call. */
static enum weir_status play_last_scene(struct stage *stage, uint32_t rank, bool cut_short,
                                        struct weir_error *error)
{
    struct weir_player *player = stage->players[rank];
    player->open_ended = cut_short;
    bool playing = !player->muted;
    enum weir_status status = play_scene(stage, rank, error);
    stage->result->partial += playing && cut_short && player->recorder.tap;
    player->muted = true;
    return status;
}

static enum weir_status deal(struct stage *stage, const struct weir_moment *moment,
                             struct weir_error *error)
{
    const struct weir_record *record = &moment->record;
    struct weir_player *player = stage->players[record->rank];
    if (!player) {
        player = stage->players[record->rank] = g_new0(struct weir_player, 1);
        player->result = stage->result;
        player->stop = stage->stop;
        player->scratch = stage->scratch;
        player->scene = g_array_new(FALSE, FALSE, sizeof(struct weir_cue));
    }
    if (record->seq != ++player->last_seq)
        return play_last_scene(stage, record->rank, true, error);
    if (player->muted)
        return WEIR_OK;

    enum weir_status status = WEIR_OK;
    if (player->depth == 0 &&
        (record->kind == WEIR_KIND_CALL || record->kind == WEIR_KIND_PROGRESS))
        status = play_scene(stage, record->rank, error);
    if (stage->stop)
        weir_stop_read(stage->stop, moment);
    if (weir_kinds[record->kind].role == WEIR_ROLE_NOTE)
        return status;
    player->depth += (record->kind == WEIR_KIND_ENTER) - (record->kind == WEIR_KIND_LEAVE);
    struct weir_cue cue = {*record, moment->own_t};
    memcpy(cue.extra, moment->extra, record->extra);
    g_array_append_val(player->scene, cue);
    return status;
}

static enum weir_status check_replayable(const struct weir_trace_info *info,
                                         struct weir_error *error)
{
    if (info->verbs)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "this is the trace of a verbs program, and replay drives only Weir's own "
                         "transport; to repeat such a run, use 'weir exec --deterministic'");
    if (info->blind)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a trace packed with --blind does not say which flaws were on, so it "
                         "cannot be replayed");
    if (info->protocol_revision != WEIR_PROTOCOL_REVISION)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "the trace is of protocol revision %u, and this Weir replays only "
                         "revision %d; dump, doctor and draw still read it, and "
                         "'weir extract' makes it a scenario that this Weir can run",
                         info->protocol_revision, WEIR_PROTOCOL_REVISION);
    return WEIR_OK;
}

static bool is_over(const struct stage *stage)
{
    return stage->result->diverged || (stage->stop && stage->stop->until->state);
}

static enum weir_status run(const struct weir_trace *trace, struct weir_stop *stop,
                            struct weir_replay *result, struct weir_error *error)
{
    const struct weir_trace_info *info = weir_trace_info(trace);
    struct stage stage = {trace, result, g_new0(struct weir_player *, info->ranks), stop};
    *result = (struct weir_replay){0};
    enum weir_status status = check_replayable(info, error);

    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment;
         status == WEIR_OK && !is_over(&stage) && (moment = weir_cursor_next(cursor));)
        if (!stop || moment->record.rank == stop->until->rank)
            status = deal(&stage, moment, error);
    weir_cursor_free(cursor);

    for (uint32_t rank = 0; rank < info->ranks; rank++) {
        if (!stage.players[rank])
            continue;
        if (status == WEIR_OK && !is_over(&stage))
            status = play_last_scene(&stage, rank,
                                     !info->rank[rank].closed || !info->rank[rank].complete, error);
        weir_player_free(stage.players[rank]);
    }
    weir_scratch_clear(&stage.scratch[0]);
    weir_scratch_clear(&stage.scratch[1]);
    g_free(stage.players);
    if (status == WEIR_OK && result->ranks == 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "replay needs a rank's records from its first%s",
                         info->problems[0] ? ", and this trace has lost them"
                                           : "; record with trace=full");
    return status;
}

enum weir_status weir_replay_run(const struct weir_trace *trace, struct weir_replay *result,
                                 struct weir_error *error)
{
    return run(trace, NULL, result, error);
}

enum weir_status weir_replay_until(const struct weir_trace *trace, struct weir_until *until,
                                   struct weir_replay *result, struct weir_error *error)
{
    const struct weir_trace_info *info = weir_trace_info(trace);
    *result = (struct weir_replay){0};
    if (until->rank >= info->ranks || !info->rank[until->rank].present)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "the trace has no records of rank %u",
                         until->rank);
    struct weir_stop stop = {until, g_array_new(FALSE, FALSE, sizeof(struct weir_record))};
    enum weir_status status = run(trace, &stop, result, error);
    g_array_unref(stop.notes);
    if (status == WEIR_OK && !until->state && !result->diverged)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "rank %u can be replayed only as far as #%" PRIu64, until->rank,
                         stop.last_seq);
    return status;
}

void weir_replay_clear(struct weir_replay *result)
{
    g_clear_pointer(&result->recorded, g_free);
    g_clear_pointer(&result->replayed, g_free);
}
