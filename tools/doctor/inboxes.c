/* An inbox that refuses a message for want of room. That is the program's doing only while the
 * room is really in use. */
#include "base/settings.h"
#include "doctor/causes.h"

const struct weir_record *weir_room_for(const struct weir_facts *facts,
                                        const struct weir_record *park)
{
    const struct weir_record *room = weir_facts_scarcest(facts, park->rank, park->park.ledger);
    if (!room || room->seq < park->seq || room->credit.value <= 0)
        return NULL;
    uint64_t left = (uint64_t)room->credit.value;
    return park->park.ledger == WEIR_LEDGER_EVENT_SLOTS ||
                   (left > park->park.length &&
                    left - park->park.length >= WEIR_UNEXPECTED_HEADER_BYTES)
               ? room
               : NULL;
}

void weir_explain_lasting_refusal(struct weir_verdict *verdict, const struct weir_record *park,
                                  const struct weir_record *room)
{
    weir_conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, park->rank, park);
    weir_say(verdict,
             "Rank %u dropped a %s for want of room. It has room now, but has not asked rank %d to "
             "send again.",
             park->rank, weir_operation_phrase(park).text, park->peer);
    weir_cite(verdict, park->rank, weir_mark_of(park), "It was refused here.");
    weir_cite(verdict, park->rank, weir_mark_of(room),
              "It has had %s free, of %" PRId64 ", since here.",
              weir_amount(room->credit.value, park->park.ledger).text, room->credit.issued);
}

void weir_explain_refusal(const struct weir_facts *facts, struct weir_verdict *verdict,
                          const struct weir_record *park)
{
    bool events = park->park.ledger == WEIR_LEDGER_EVENT_SLOTS;
    weir_conclude(verdict, WEIR_CAUSE_OVERFLOW_FULL, park->rank, park);
    weir_say(verdict,
             "Rank %u has no room %s a %s, and everything that rank %d sent after it is stuck "
             "behind it.",
             park->rank, events ? "in its event queue for" : "to keep",
             weir_operation_phrase(park).text, park->peer);
    weir_say_unchecked(verdict, facts,
                       events ? "some of the queue's slots" : "a message or an operation");
    weir_cite(verdict, park->rank, weir_mark_of(park), "It was refused here. %s",
              events ? "Poll the queue, or give it more slots."
                     : "Receive earlier, or raise overflow_bytes.");

    const struct weir_record *memory = weir_facts_ledger(
        facts, park->rank, WEIR_NO_PEER, WEIR_LEDGER_OVERFLOW_BYTES, WEIR_NO_LANE, 0);
    if (memory && !events)
        weir_cite(verdict, park->rank, weir_mark_of(memory),
                  "Of %s for unexpected messages, %s is left.",
                  weir_size_text((uint64_t)memory->credit.issued).text,
                  weir_size_text((uint64_t)memory->credit.value).text);
    WEIR_EACH (struct weir_record, other, facts->parked) {
        if (other->park.waiter == WEIR_WAITER_OUTBOX && (int32_t)other->rank == park->peer &&
            other->peer == (int32_t)park->rank)
            weir_cite(verdict, other->rank, weir_mark_of(other), "Rank %u is holding back %u %s.",
                      other->rank, other->park.count,
                      weir_plural(other->park.count, "message", "messages"));
        if (other->park.waiter == WEIR_WAITER_ENTRY && other->rank == park->rank &&
            (other->peer < 0 || other->peer == park->peer))
            weir_cite(verdict, other->rank, weir_mark_of(other), "Meanwhile rank %u waits in a %s.",
                      other->rank, weir_operation_phrase(other).text);
    }
}
