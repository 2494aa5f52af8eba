/* Before the program is blamed for a wait, the layers above the lanes must have done their part.
 * With nothing moving, each of these holds, and one that does not is the transport's doing:
 *   - No receive matches an unexpected message, or one that was refused for want of memory.
 *   - A long send that waits for its receive is among the peer's unexpected messages.
 *   - Nothing waits for an answer, since the peer's transport gives those by itself.
 *   - An outbox is held up only while its peer refuses.
 *   - A refused message that was asked for again has come. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

bool weir_is_refusing(const struct weir_facts *facts, uint32_t rank, int32_t sender)
{
    WEIR_EACH (struct weir_record, park, facts->refusals)
        if (park->rank == rank && (sender < 0 || park->peer == sender))
            return true;
    return false;
}

static bool is_at_rest(const struct weir_facts *facts, uint32_t rank)
{
    const struct weir_rank_facts *about = &facts->ranks[rank];
    return weir_rank_is_seen(about) && weir_rank_is_idle(about) && !about->freed && !about->killed;
}

static bool is_listening(const struct weir_facts *facts, uint32_t rank, uint32_t peer)
{
    const struct weir_record *state = weir_facts_endpoint(facts, rank, (int32_t)peer);
    return is_at_rest(facts, rank) && state && state->state.to == WEIR_CONNECTED;
}

/* Both ends have heard all that there is to hear, and the peer has refused none of it. */
static bool has_no_excuse(const struct weir_facts *facts, const struct weir_record *park)
{
    return park->peer >= 0 && is_listening(facts, park->rank, (uint32_t)park->peer) &&
           is_listening(facts, (uint32_t)park->peer, park->rank) &&
           !weir_is_refusing(facts, (uint32_t)park->peer, (int32_t)park->rank);
}

static void conclude(struct weir_verdict *verdict, enum weir_cause cause, bool own_doing,
                     const struct weir_record *park)
{
    weir_conclude(verdict, cause, own_doing ? (int64_t)park->rank : park->peer, park);
}

/* A place is taken by each put or get, and comes back when the peer says that it was accepted. */
static void explain_window(const struct weir_facts *facts, struct weir_verdict *verdict,
                           const struct weir_record *park, const struct weir_record *window)
{
    struct weir_dialogue said = weir_dialogue_of(facts->dialogues, park->rank, park->peer);
    bool known = said.asked.seq && (said.heard.seq || weir_rank_is_whole(facts, park->rank, 1));
    int64_t out = (int32_t)(said.numbered - said.accepted);
    int64_t missing = (int32_t)window->credit.issued - out;
    weir_explain_park(verdict, park, weir_queue_phrase(park).text, NULL, NULL);
    conclude(verdict,
             !known        ? WEIR_CAUSE_NONE
             : missing > 0 ? WEIR_CAUSE_CREDIT_LEAKED
                           : WEIR_CAUSE_CREDIT_WITHHELD,
             known && missing > 0, park);
    if (known && missing > 0)
        weir_cite(verdict, park->rank, weir_mark_of(window),
                  "Of %" PRId64 " places issued, none is free and %" PRId64
                  " are held by unaccepted messages. %" PRId64
                  " %s missing. The last move was here.",
                  window->credit.issued, out, missing, weir_plural(missing, "is", "are"));
    else if (known)
        weir_cite(verdict, park->rank, said.asked,
                  "Rank %d has taken in %s, up to this one, and has not said that it accepted %s.",
                  park->peer, weir_count_of(out, "message").text, weir_plural(out, "it", "them"));
    else
        weir_say(verdict, " The records that would say which end has the places are gone.");
}

static void explain_pause(const struct weir_facts *facts, struct weir_verdict *verdict,
                          const struct weir_record *park)
{
    struct weir_mark resumed = weir_dialogue_of(facts->dialogues, park->rank, park->peer).resumed;
    conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, resumed.seq, park);
    weir_say(verdict, "Rank %u is holding back %s that rank %d once refused, and %s.", park->rank,
             weir_count_of(park->park.count, "message").text, park->peer,
             resumed.seq ? "has since asked for again"
                         : "no longer refuses; but no word of that has come");
    weir_cite(verdict, park->rank, weir_mark_of(park), "The queue was last parked here.");
    if (resumed.seq)
        weir_cite(verdict, park->rank, resumed,
                  "It was told to resume here, and has sent nothing again.");
}

static void explain_outbox(const struct weir_facts *facts, struct weir_verdict *verdict,
                           const struct weir_record *park)
{
    const struct weir_record *window =
        weir_facts_ledger(facts, park->rank, park->peer, WEIR_LEDGER_MATCH_WINDOW, WEIR_NO_LANE,
                          (uint32_t)park->peer);
    if (park->park.lacks == WEIR_LACKS_RESUME)
        explain_pause(facts, verdict, park);
    else if (window && window->credit.value == 0)
        explain_window(facts, verdict, park, window);
    else
        weir_explain_queue(facts, verdict, park);
}

static void explain_silence(const struct weir_facts *facts, struct weir_verdict *verdict,
                            const struct weir_record *park)
{
    struct weir_mark prompted = weir_dialogue_of(facts->dialogues, park->rank, park->peer).prompted;
    bool atomic = park->park.waiter == WEIR_WAITER_ATOMIC,
         own_turn = !atomic && prompted.seq > park->seq;
    struct weir_phrase what =
        atomic ? weir_phrase("atomic for rank %d", park->peer) : weir_operation_phrase(park);
    conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, own_turn, park);
    weir_say(verdict, "Rank %u's %s has arrived, and waits for no program. ", park->rank,
             what.text);
    weir_say(verdict,
             own_turn ? "Rank %d's transport has answered, and nothing has followed."
                      : "Rank %d's transport owes it an answer, and has none queued.",
             park->peer);
    if (!own_turn && !weir_rank_is_whole(facts, park->rank, park->seq))
        weir_say(verdict, " Or the answer came and rank %u did not act: those records are gone.",
                 park->rank);
    weir_cite(verdict, park->rank, weir_mark_of(park), "It has waited since here.");
    if (own_turn)
        weir_cite(verdict, park->rank, prompted, "Rank %u was asked to go on here.", park->rank);
}

/* Until that very message comes, the inbox drops all others without a word. */
static bool explain_missed_resend(const struct weir_facts *facts, struct weir_verdict *verdict,
                                  const struct weir_record *endpoint)
{
    uint32_t rank = endpoint->rank, sender = (uint32_t)endpoint->peer;
    struct weir_mark relented = weir_dialogue_of(facts->dialogues, rank, endpoint->peer).relented;
    struct weir_dialogue theirs = weir_dialogue_of(facts->dialogues, sender, (int32_t)rank);
    if (!relented.seq || !theirs.resumed.seq || !is_at_rest(facts, rank) ||
        !is_at_rest(facts, sender))
        return false;
    conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, false, endpoint);
    weir_say(verdict,
             "Rank %u was asked to send a refused message again, and has not sent it under its "
             "number. Rank %u drops all others until it does.",
             sender, rank);
    weir_cite(verdict, sender, theirs.resumed, "It was told to resume here.");
    if (theirs.asked.seq > theirs.resumed.seq)
        weir_cite(verdict, sender, theirs.asked, "Its last put or get since then had number %u.",
                  theirs.numbered - 1);
    weir_cite(verdict, rank, relented, "Rank %u has waited for it since here.", rank);
    return true;
}

/* A list of unexpected messages for each rank. */
static GPtrArray *list_unexpected(const struct weir_facts *facts)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        g_ptr_array_add(lists, g_ptr_array_new());
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (park->park.waiter == WEIR_WAITER_UNEXPECTED)
            g_ptr_array_add(lists->pdata[park->rank], (void *)park);
    return lists;
}

static bool is_kept(const GPtrArray *unexpected, const struct weir_record *put)
{
    WEIR_EACH (struct weir_record, message, unexpected)
        if (message->peer == (int32_t)put->rank && message->park.length == put->park.length &&
            message->park.match_bits == put->park.match_bits)
            return true;
    return false;
}

/* A receive that is too short may have been told not to truncate, so it proves nothing. */
static bool matches(const struct weir_record *entry, const struct weir_record *message)
{
    return (entry->peer < 0 || entry->peer == message->peer) &&
           !((entry->park.match_bits ^ message->park.match_bits) & ~entry->park.ignore_bits) &&
           entry->park.length >= message->park.length;
}

/* A message that has a receive needs no room to be kept in. */
static bool explain_needless_refusal(const struct weir_facts *facts, struct weir_verdict *verdict,
                                     const struct weir_record *entry)
{
    WEIR_EACH (struct weir_record, refusal, facts->refusals) {
        if (refusal->rank != entry->rank || refusal->park.ledger != WEIR_LEDGER_OVERFLOW_BYTES ||
            !matches(entry, refusal))
            continue;
        conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, true, refusal);
        weir_say(verdict,
                 "Rank %u refused a %s for want of room. It has a receive for it now, but has not "
                 "asked rank %d to send again.",
                 entry->rank, weir_operation_phrase(refusal).text, refusal->peer);
        weir_cite(verdict, entry->rank, weir_mark_of(refusal), "It was refused here.");
        weir_cite(verdict, entry->rank, weir_mark_of(entry), "The receive was posted here.");
        return true;
    }
    return false;
}

static bool explain_missed_match(struct weir_verdict *verdict, const struct weir_record *entry,
                                 const GPtrArray *unexpected)
{
    WEIR_EACH (struct weir_record, message, unexpected) {
        if (!matches(entry, message))
            continue;
        conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, true, message);
        weir_say(verdict,
                 "Rank %u has a %s and a message that matches it, and its transport has not put "
                 "the two together.",
                 entry->rank, weir_operation_phrase(entry).text);
        weir_cite(verdict, entry->rank, weir_mark_of(entry), "The receive was posted here.");
        weir_cite(verdict, entry->rank, weir_mark_of(message), "The %s was kept here.",
                  weir_operation_phrase(message).text);
        return true;
    }
    return false;
}

bool weir_find_matching_fault(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    /* Outboxes first, since what they hold back goes unanswered too. */
    WEIR_EACH (struct weir_record, park, facts->parked) {
        if (park->park.waiter == WEIR_WAITER_OUTBOX && has_no_excuse(facts, park)) {
            explain_outbox(facts, verdict, park);
            return true;
        }
    }
    WEIR_EACH (struct weir_record, endpoint, facts->endpoints)
        if (explain_missed_resend(facts, verdict, endpoint))
            return true;
    g_autoptr(GPtrArray) unexpected = list_unexpected(facts);
    WEIR_EACH (struct weir_record, park, facts->parked) {
        const struct weir_park_record *about = &park->park;
        if (about->waiter == WEIR_WAITER_ENTRY && is_at_rest(facts, park->rank) &&
            (explain_missed_match(verdict, park, unexpected->pdata[park->rank]) ||
             explain_needless_refusal(facts, verdict, park)))
            return true;
        bool long_send = about->waiter == WEIR_WAITER_PUT && about->lacks == WEIR_LACKS_ENTRY;
        if (!(long_send || about->lacks == WEIR_LACKS_ANSWER) || !has_no_excuse(facts, park) ||
            (long_send && is_kept(unexpected->pdata[park->peer], park)))
            continue;
        explain_silence(facts, verdict, park);
        return true;
    }
    return false;
}
