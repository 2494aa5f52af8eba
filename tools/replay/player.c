#include "replay/player.h"

#include <inttypes.h>
#include <string.h>

#include "record/schema.h"
#include "transport/wire.h"

static const struct weir_cue *cue_at(const struct weir_player *player, guint index)
{
    return index < player->scene->len ? &g_array_index(player->scene, struct weir_cue, index)
                                      : NULL;
}

const struct weir_cue *weir_player_expects(const struct weir_player *player, enum weir_kind kind)
{
    const struct weir_cue *cue = player->muted ? NULL : cue_at(player, player->next);
    return cue && cue->record.kind == kind ? cue : NULL;
}

static uint64_t value_of(const struct weir_record *record, const struct weir_field *field)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)record + field->offset, MIN(field->size, sizeof value));
    return value;
}

#define EACH_FIELD(field, record)                                            \
    for (const struct weir_field *field = weir_kinds[(record)->kind].fields; \
         field < weir_kinds[(record)->kind].fields + WEIR_MOST_FIELDS && field->name; field++)

/* Zeroes are left out, except in the field that differs. */
static char *describe(const struct weir_record *record, const char *differing)
{
    if (!record)
        return g_strdup("nothing more in this call");
    GString *text = g_string_new(weir_kinds[record->kind].name);
    if (record->peer >= 0)
        g_string_append_printf(text, " peer=%d", record->peer);
    EACH_FIELD(field, record)
    {
        uint64_t value = value_of(record, field);
        if (field->words && value != UINT8_MAX)
            g_string_append_printf(text, " %s=%s", field->name,
                                   weir_words_name(field->words, value));
        else if (!field->words && (value || field->name == differing))
            g_string_append_printf(text,
                                   field->type == WEIR_FIELD_HEX ? " %s=%#" PRIx64 : " %s=%" PRIu64,
                                   field->name, value);
    }
    return g_string_free(text, FALSE);
}

/* NULL if two records of one kind agree. */
static const char *first_difference(const struct weir_cue *cue, const struct weir_record *record,
                                    const void *extra)
{
    if (cue->record.peer != record->peer)
        return "peer";
    EACH_FIELD(field, record)
    if (value_of(&cue->record, field) != value_of(record, field))
        return field->name;
    size_t compared = record->extra;
    if (record->kind == WEIR_KIND_NIC)
        return NULL; /* An error's wording is no effect. */
    if (record->kind ==
        WEIR_KIND_OOB_SEND) /* A greeting ends with the device's opaque addresses. */
        compared -= WEIR_LANES * sizeof(struct weir_qp_address);
    bool same = cue->record.extra == record->extra &&
                (!compared || memcmp(cue->extra, extra, compared) == 0);
    return same ? NULL : weir_kinds[record->kind].extra;
}

static void diverge(struct weir_player *player, const struct weir_record *replayed,
                    const char *field)
{
    const struct weir_cue *recorded = cue_at(player, player->next);
    const struct weir_record *place =
        &(recorded ? recorded : cue_at(player, player->scene->len - 1))->record;
    struct weir_replay *result = player->result;
    result->diverged = player->muted = true;
    result->rank = place->rank;
    result->seq = place->seq;
    result->t = place->t;
    result->field = field;
    result->recorded = describe(recorded ? place : NULL, field);
    result->replayed = describe(replayed, field);
}

static void check(void *user, const struct weir_record *record, const void *extra)
{
    struct weir_player *player = user;
    enum weir_role role = weir_kinds[record->kind].role;
    if (role == WEIR_ROLE_NOTE && !player->muted)
        weir_stop_see(player->stop, player->context, record, 0);
    if (role == WEIR_ROLE_NOTE || player->muted)
        return;
    if (player->next == player->scene->len && player->open_ended) {
        player->muted = true;
        return;
    }
    const struct weir_cue *cue = weir_player_expects(player, record->kind);
    const char *field = cue ? first_difference(cue, record, extra) : NULL;
    if (!cue || field) {
        diverge(player, record, field);
        return;
    }
    weir_stop_see(player->stop, player->context, record, cue->record.seq);
    player->next++;
    ++*(role == WEIR_ROLE_INPUT ? &player->result->inputs : &player->result->effects);
}

static enum weir_status open_context(struct weir_player *player,
                                     const struct weir_settings *settings, struct weir_error *error)
{
    const struct weir_cue *open = cue_at(player, 0);
    if (open->record.kind != WEIR_KIND_OPEN || !weir_player_make_seams(player, open))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "rank %u's first records are damaged",
                         open->record.rank);
    weir_recorder_init(&player->recorder, settings, NULL, open->record.rank);
    player->recorder.tap = check;
    player->recorder.tap_user = player;
    struct weir_world world = {&player->nic, &player->oob, &player->clock, &player->recorder};
    /* If it fails, it should have failed in the same way when it was recorded. */
    struct weir_context *context = NULL; /* The tap must not see it half made. */
    weir_context_create(settings, &world, &context, NULL);
    player->context = context;
    return WEIR_OK;
}

enum weir_status weir_player_play(struct weir_player *player, const struct weir_settings *settings,
                                  struct weir_error *error)
{
    const struct weir_cue *first = cue_at(player, 0);
    enum weir_status status = WEIR_OK;
    player->next = 0;
    memset(player->polled, 0, sizeof player->polled);
    if (player->open_ended && player->scene->len == 1 && first->record.kind == WEIR_KIND_PROGRESS)
        player->muted = true; /* What it found is beyond the end of the recording. */
    else if (!player->recorder.tap)
        status = open_context(player, settings, error);
    else if (player->context && first->record.kind == WEIR_KIND_PROGRESS)
        weir_context_progress(player->context);
    else if (player->context)
        weir_player_call(player, first);
    if (status == WEIR_OK && !player->muted && player->next < player->scene->len)
        diverge(player, NULL, NULL);
    if (!player->result->diverged)
        weir_stop_end_scene(player->stop, player->context);
    g_array_set_size(player->scene, 0);
    return status;
}

void weir_player_free(struct weir_player *player)
{
    player->muted = true;
    weir_context_free(player->context);
    g_array_unref(player->scene);
    g_clear_pointer(&player->qps, g_hash_table_unref);
    g_clear_pointer(&player->receives, g_hash_table_unref);
    g_free(player);
}
