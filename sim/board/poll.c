/* What a progress call finds. A rank learns of the world only by polling, so instead of making each
 * thing visible in a move of its own, the board asks at the start of the call which of the things
 * that could have come by now have come, and in which order.
 *
 * Letters pass one another freely, but for a farewell, which is last. Completions keep their order
 * within a work queue and no further. A call that would find nothing changes nothing, so a sleeper
 * that is woken must find something. */
#include <string.h>

#include "board/seat.h"

static struct weir_seat *seat_of(struct weir_oob *oob)
{
    return WEIR_OWNER(oob, struct weir_seat, oob);
}

static void mail(struct weir_seat *seat, uint32_t peer, struct weir_oob_input input)
{
    struct weir_seat *to = &seat->board->seats[peer];
    if (!to->context)
        return;
    struct weir_letter *letter = g_new(struct weir_letter, 1);
    letter->input = input;
    weir_list_append(&to->mailbox, &letter->link);
}

static enum weir_status oob_send(struct weir_oob *oob, int32_t peer, const void *bytes,
                                 size_t length)
{
    struct weir_seat *seat = seat_of(oob);
    struct weir_oob_input input = {WEIR_OOB_MESSAGE, (int32_t)oob->rank, length};
    memcpy(input.bytes, bytes, length);
    seat->acquaintances |= 1U << peer;
    if (seat->board->seats[peer].context &&
        !weir_seat_misbehaves(seat, WEIR_BUDGET_LOSE, WEIR_ASK_FATE))
        mail(seat, peer, input);
    return WEIR_OK;
}

static void oob_close(struct weir_oob *oob)
{
    struct weir_seat *seat = seat_of(oob);
    for (uint32_t peer = 0; peer < oob->ranks; peer++)
        if (seat->acquaintances & 1U << peer)
            mail(seat, peer, (struct weir_oob_input){WEIR_OOB_LEFT, (int32_t)oob->rank});
    seat->acquaintances = 0;
    weir_board_free_list(&seat->mailbox);
    weir_board_free_list(&seat->found_letters);
}

/* Of two letters that are alike, only the first is offered. */
static bool may_come_next(const struct weir_seat *seat, const struct weir_letter *letter)
{
    bool earlier = true;
    WEIR_LIST_EACH (other, &seat->mailbox, struct weir_letter, link) {
        if (other == letter)
            earlier = false;
        else if (letter->input.news == WEIR_OOB_LEFT
                     ? other->input.peer == letter->input.peer
                     : earlier && !memcmp(&other->input, &letter->input, sizeof letter->input))
            return false;
    }
    return true;
}

static bool will_complete(const struct weir_board_qp *qp, enum weir_board_side side)
{
    if (qp->completed[side].count)
        return true;
    const struct weir_board_qp *sender = side == WEIR_BOARD_SENDS ? qp : weir_board_qp_facing(qp);
    if (!sender || !weir_board_qp_is_plain(sender))
        return false;
    WEIR_LIST_EACH (piece, &sender->in_flight, struct weir_piece, link)
        if (side == WEIR_BOARD_RECEIVES || piece->work.signalled)
            return true;
    return false;
}

struct source {
    struct weir_board_qp *qp; /* NULL for the lane's orphans. */
    enum weir_board_side side;
};

struct sources {
    uint32_t count;
    struct source all[WEIR_BOARD_QPS + 1];
};

static uint32_t list_sources(const struct weir_seat *seat, enum weir_lane lane,
                             struct sources *sources)
{
    sources->count = 0;
    if (seat->lanes[lane].overrun)
        return 0;
    if (seat->lanes[lane].orphans.count)
        sources->all[sources->count++] = (struct source){0};
    for (struct weir_board_qp *qp = seat->qps; qp < seat->qps + seat->qp_count; qp++)
        for (int side = 0; side < WEIR_BOARD_SIDES && qp->plan.lane == lane; side++)
            if (will_complete(qp, side))
                sources->all[sources->count++] = (struct source){qp, side};
    return sources->count;
}

static bool has_completions(const struct weir_seat *seat, int first_lane)
{
    struct sources sources;
    for (int lane = first_lane; lane < WEIR_LANES; lane++)
        if (list_sources(seat, lane, &sources))
            return true;
    return false;
}

bool weir_seat_has_input(const struct weir_seat *seat)
{
    return seat->mailbox.count || seat->events->len || has_completions(seat, 0);
}

/* Gives one of `count` things, or `count` for none. */
static uint32_t pick(struct weir_seat *seat, enum weir_ask ask, uint32_t count, bool last_chance)
{
    if (!seat->room)
        return count;
    uint32_t answer = weir_board_ask(seat->board, ask, count + !(seat->must_find && last_chance));
    seat->must_find &= answer == count;
    seat->room -= answer < count;
    return answer;
}

static bool find_letter(struct weir_seat *seat)
{
    uint32_t count = 0;
    WEIR_LIST_EACH (letter, &seat->mailbox, struct weir_letter, link)
        count += may_come_next(seat, letter);
    if (!count)
        return false;
    uint32_t answer =
        pick(seat, WEIR_ASK_LETTER, count, !seat->events->len && !has_completions(seat, 0));
    WEIR_LIST_EACH (letter, &seat->mailbox, struct weir_letter, link) {
        if (!may_come_next(seat, letter) || answer-- > 0)
            continue;
        weir_list_remove(&seat->mailbox, &letter->link);
        weir_list_append(&seat->found_letters, &letter->link);
        seat->acquaintances |= 1U << letter->input.peer;
        if (letter->input.news == WEIR_OOB_MESSAGE &&
            weir_seat_misbehaves(seat, WEIR_BUDGET_REPEAT, WEIR_ASK_ECHO))
            mail(seat, seat->oob.rank, letter->input);
        return true;
    }
    return false;
}

static bool find_completion(struct weir_seat *seat, enum weir_lane lane)
{
    struct sources sources;
    uint32_t count = list_sources(seat, lane, &sources);
    uint32_t answer =
        count ? pick(seat, WEIR_ASK_COMPLETION, count, !has_completions(seat, (int)lane + 1)) : 0;
    if (answer >= count)
        return false;
    struct source source = sources.all[answer];
    struct weir_list *queue =
        source.qp ? &source.qp->completed[source.side] : &seat->lanes[lane].orphans;
    while (!queue->count)
        weir_board_qp_deliver(source.side == WEIR_BOARD_SENDS ? source.qp
                                                              : weir_board_qp_facing(source.qp));
    weir_list_append(&seat->lanes[lane].found, weir_list_pop(queue));
    return true;
}

/* As many as one progress call takes. */
enum {
    MOST_LETTERS = 8,
    MOST_EVENTS = 16,
    MOST_COMPLETIONS = 32
};

static void choose_inputs(struct weir_seat *seat)
{
    bool due = weir_seat_is_due(seat);
    seat->has_polled = true;
    seat->written = false;
    seat->must_find &= !due;
    if (!due && !seat->must_find)
        return;
    uint32_t batch = seat->board->left[WEIR_BUDGET_BATCH];
    seat->room = batch ? batch : UINT32_MAX;
    while (seat->found_letters.count < MOST_LETTERS && find_letter(seat))
        continue;
    while (seat->found_events < MIN(seat->events->len, MOST_EVENTS) &&
           pick(seat, WEIR_ASK_EVENT, 1, !has_completions(seat, 0)) == 0)
        seat->found_events++;
    for (int lane = 0; lane < WEIR_LANES; lane++)
        while (seat->lanes[lane].found.count < MOST_COMPLETIONS && find_completion(seat, lane))
            continue;
}

/* Every progress call begins here. */
static bool oob_poll(struct weir_oob *oob, WEIR_UNUSED uint64_t now, struct weir_oob_input *input)
{
    struct weir_seat *seat = seat_of(oob);
    if (!seat->polling)
        choose_inputs(seat);
    struct weir_letter *letter = WEIR_LIST_POP(&seat->found_letters, struct weir_letter, link);
    if (letter)
        *input = letter->input;
    seat->polling = true;
    bool found = letter != NULL;
    g_free(letter);
    return found;
}

/* Ranks on the board have no stack, so they never sleep inside a call and nothing is armed. */
const struct weir_oob_ops weir_board_oob_ops = {oob_send, oob_poll, .close = oob_close};

bool weir_seat_poll_event(struct weir_nic *nic, WEIR_UNUSED uint64_t now,
                          struct weir_nic_event *event)
{
    struct weir_seat *seat = WEIR_OWNER(nic, struct weir_seat, nic);
    seat->polling = false; /* The letters have been asked for. */
    if (!seat->found_events)
        return false;
    seat->found_events--;
    *event = g_array_index(seat->events, struct weir_nic_event, 0);
    g_array_remove_index(seat->events, 0);
    return true;
}

size_t weir_seat_poll(struct weir_nic *nic, enum weir_lane lane,
                      struct weir_completion *completions, size_t most)
{
    struct weir_seat *seat = WEIR_OWNER(nic, struct weir_seat, nic);
    size_t count = 0;
    for (struct weir_list *found = &seat->lanes[lane].found; count < most && found->count;) {
        struct weir_piece *piece = WEIR_LIST_POP(found, struct weir_piece, link);
        completions[count++] =
            (struct weir_completion){piece->work.id, piece->work.qp, piece->status, piece->landed};
        if (piece->slots)
            seat->qps[piece->work.qp].slots_used -= piece->slots;
        seat->lanes[lane].held--;
        g_free(piece);
    }
    return count;
}
