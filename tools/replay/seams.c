/* A device, an out-of-band channel and a clock that play a scene back. A poll gives the scene's
 * inputs of its own sort; any other call gives the result in the record that should come of it. */
#include <string.h>

#include "base/list.h"
#include "replay/player.h"
#include "seam/ring_frame.h"

enum {
    RINGS = WEIR_LANES,
    EVENTS,
    GREETINGS
};

struct receive {
    gint64 key;
    struct weir_span buffer;
};

static struct weir_player *player_of(struct weir_nic *nic)
{
    return WEIR_OWNER(nic, struct weir_player, nic);
}

static int source_of(const struct weir_record *record)
{
    switch (record->kind) {
    case WEIR_KIND_ARRIVE:
        return record->wire.path == WEIR_PATH_RING ? RINGS : record->wire.lane % WEIR_LANES;
    case WEIR_KIND_COMPLETION:
        return record->completion.lane % WEIR_LANES;
    case WEIR_KIND_NIC_EVENT:
        return EVENTS;
    case WEIR_KIND_OOB_RECEIVE:
        return GREETINGS;
    default:
        return -1;
    }
}

/* The next input from one source. Taking it is `player->polled[source]++`. */
static const struct weir_cue *peek(struct weir_player *player, int source)
{
    for (guint *at = &player->polled[source]; *at < player->scene->len; ++*at) {
        const struct weir_cue *cue = &g_array_index(player->scene, struct weir_cue, *at);
        if (source_of(&cue->record) == source)
            return cue;
    }
    return NULL;
}

static void *place_of(int32_t peer, unsigned lane)
{
    return GUINT_TO_POINTER((guint)peer * WEIR_LANES + lane);
}

static uint32_t qp_of(const struct weir_player *player, int32_t peer, unsigned lane)
{
    void *qp = NULL;
    bool known =
        peer >= 0 && g_hash_table_lookup_extended(player->qps, place_of(peer, lane), NULL, &qp);
    return known ? GPOINTER_TO_UINT(qp) : WEIR_NO_QP;
}

static enum weir_status recorded_result(struct weir_nic *nic, struct weir_error *error)
{
    const struct weir_cue *cue = weir_player_expects(player_of(nic), WEIR_KIND_NIC);
    if (!cue || cue->record.nic.status == WEIR_OK)
        return WEIR_OK;
    return WEIR_FAIL(error, (enum weir_status)cue->record.nic.status, "%s",
                     (const char *)cue->extra);
}

static enum weir_status region_register(struct weir_nic *nic, WEIR_UNUSED void *base,
                                        WEIR_UNUSED size_t length, WEIR_UNUSED unsigned use,
                                        struct weir_region *region, struct weir_error *error)
{
    const struct weir_cue *cue = weir_player_expects(player_of(nic), WEIR_KIND_NIC);
    *region = cue ? (struct weir_region){cue->record.nic.region,
                                         {cue->record.nic.address, cue->record.nic.key}}
                  : (struct weir_region){0};
    return recorded_result(nic, error);
}

static void let_go(WEIR_UNUSED struct weir_nic *nic, WEIR_UNUSED uint32_t region_or_qp)
{
}

static enum weir_status size_queue(struct weir_nic *nic, WEIR_UNUSED enum weir_lane lane,
                                   WEIR_UNUSED uint32_t size, struct weir_error *error)
{
    return recorded_result(nic, error);
}

static enum weir_status qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                   WEIR_UNUSED struct weir_qp_address *address,
                                   struct weir_error *error)
{
    g_hash_table_insert(player_of(nic)->qps, place_of(plan->peer, plan->lane),
                        GUINT_TO_POINTER(plan->qp));
    return recorded_result(nic, error);
}

static enum weir_status qp_connect(struct weir_nic *nic, WEIR_UNUSED uint32_t qp,
                                   WEIR_UNUSED const struct weir_qp_address *remote,
                                   struct weir_error *error)
{
    return recorded_result(nic, error);
}

static enum weir_status post_send(struct weir_nic *nic, WEIR_UNUSED const struct weir_work *work)
{
    const struct weir_cue *cue = weir_player_expects(player_of(nic), WEIR_KIND_POST);
    return cue ? cue->record.wire.status : WEIR_OK;
}

static gint64 receive_key(uint32_t qp, unsigned lane, uint64_t id)
{
    return (gint64)((uint64_t)(qp == WEIR_NO_QP ? WEIR_NO_QP - lane : qp) << 32 | (uint32_t)id);
}

static enum weir_status post_receive(struct weir_nic *nic, uint32_t qp, enum weir_lane lane,
                                     uint64_t id, struct weir_span buffer)
{
    struct weir_player *player = player_of(nic);
    const struct weir_cue *cue = weir_player_expects(player, WEIR_KIND_NIC);
    player->receives_posted++;
    if (cue && cue->record.nic.call == WEIR_NIC_POST_RECEIVE &&
        cue->record.nic.size == player->receives_posted)
        return cue->record.nic.status;
    struct receive *receive = g_new(struct receive, 1);
    *receive = (struct receive){receive_key(qp, lane, id), buffer};
    g_hash_table_add(player->receives, receive);
    return WEIR_OK;
}

/* Puts the message's headers where the device did. Gives false if that buffer is not posted. */
static bool land(struct weir_player *player, const struct weir_cue *cue, enum weir_lane lane,
                 uint32_t qp)
{
    bool arrival = cue->record.kind == WEIR_KIND_ARRIVE;
    uint64_t id = arrival ? cue->record.wire.id : cue->record.completion.work;
    gint64 own = receive_key(qp, lane, id), shared = receive_key(WEIR_NO_QP, lane, id);
    struct receive *receive = g_hash_table_lookup(player->receives, &own);
    if (!receive && !(receive = g_hash_table_lookup(player->receives, &shared)))
        return false;
    if (arrival)
        memcpy(receive->buffer.start, cue->extra, MIN(cue->record.extra, receive->buffer.length));
    g_hash_table_remove(player->receives, receive);
    return true;
}

static size_t poll_lane(struct weir_nic *nic, enum weir_lane lane,
                        struct weir_completion *completions, size_t most)
{
    struct weir_player *player = player_of(nic);
    size_t count = 0;
    for (const struct weir_cue *cue; count < most && (cue = peek(player, lane));
         player->polled[lane]++) {
        const struct weir_record *record = &cue->record;
        uint32_t qp = qp_of(player, record->peer, lane);
        bool arrival = record->kind == WEIR_KIND_ARRIVE;
        if ((arrival || record->completion.work >> 32) && !land(player, cue, lane, qp))
            break;
        completions[count++] =
            arrival
                ? (struct weir_completion){record->wire.id, qp, WEIR_OK, record->wire.length}
                : (struct weir_completion){record->completion.work, qp, record->completion.status,
                                           0, record->completion.detail};
    }
    return count;
}

static uint32_t ring_poll(struct weir_nic *nic, struct weir_span slot, WEIR_UNUSED uint32_t lap)
{
    struct weir_player *player = player_of(nic);
    const struct weir_cue *cue = peek(player, RINGS);
    if (!cue || cue->record.wire.id != slot.region ||
        cue->record.wire.length > slot.length - WEIR_RING_FOOTER_BYTES)
        return 0;
    uint32_t length = cue->record.wire.length;
    memcpy(weir_ring_frame_start(slot, length), cue->extra, MIN(cue->record.extra, length));
    player->polled[RINGS]++;
    return length;
}

static bool poll_event(struct weir_nic *nic, WEIR_UNUSED uint64_t now, struct weir_nic_event *event)
{
    struct weir_player *player = player_of(nic);
    const struct weir_cue *cue = peek(player, EVENTS);
    if (!cue)
        return false;
    const struct weir_nic_event_record *news = &cue->record.nic_event;
    *event = (struct weir_nic_event){news->event, qp_of(player, cue->record.peer, news->lane),
                                     news->lane, news->status, news->detail};
    player->polled[EVENTS]++;
    return true;
}

static enum weir_status oob_send(struct weir_oob *oob, WEIR_UNUSED int32_t peer,
                                 WEIR_UNUSED const void *bytes, WEIR_UNUSED size_t length)
{
    const struct weir_cue *cue =
        weir_player_expects(WEIR_OWNER(oob, struct weir_player, oob), WEIR_KIND_OOB_SEND);
    return cue ? cue->record.oob.status : WEIR_OK;
}

static bool oob_poll(struct weir_oob *oob, WEIR_UNUSED uint64_t now, struct weir_oob_input *input)
{
    struct weir_player *player = WEIR_OWNER(oob, struct weir_player, oob);
    const struct weir_cue *cue = peek(player, GREETINGS);
    if (!cue)
        return false;
    *input = (struct weir_oob_input){cue->record.oob.news, cue->record.peer,
                                     MIN(cue->record.extra, WEIR_OOB_BYTES)};
    memcpy(input->bytes, cue->extra, input->length);
    player->polled[GREETINGS]++;
    return true;
}

static uint64_t scene_time(struct weir_clock *clock)
{
    const GArray *scene = WEIR_OWNER(clock, struct weir_player, clock)->scene;
    return scene->len ? g_array_index(scene, struct weir_cue, 0).own_t : 0;
}

/* Replay never waits, so nothing arms or sleeps. */
static const struct weir_nic_ops nic_ops = {
    region_register, let_go,    size_queue,   size_queue, size_queue, qp_prepare, qp_connect,
    let_go,          post_send, post_receive, poll_lane,  ring_poll,  poll_event};
static const struct weir_oob_ops oob_ops = {oob_send, oob_poll};

bool weir_player_make_seams(struct weir_player *player, const struct weir_cue *open)
{
    const struct weir_open_record *was = &open->record.open;
    if (was->ports < 1 || was->ports > WEIR_MAX_PORTS || !was->max_transfer ||
        !was->max_read_depth || !was->max_cq || was->ranks <= open->record.rank ||
        was->ranks > WEIR_MAX_RANKS)
        return false;
    player->nic =
        (struct weir_nic){&nic_ops,
                          {was->max_inline, was->max_cq, was->max_queue, was->max_read_depth,
                           was->srq, was->atomics, was->ports, .max_transfer = was->max_transfer}};
    memcpy(player->nic.caps.subnets, open->extra, was->ports * sizeof(uint64_t));
    player->oob = (struct weir_oob){&oob_ops, open->record.rank, was->ranks, was->incarnation};
    player->clock = (struct weir_clock){scene_time};
    player->qps = g_hash_table_new(NULL, NULL);
    player->receives = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return true;
}
