#include "doctor/credits.h"

void weir_cite_circuit(struct weir_verdict *verdict, const struct weir_circuit *circuit)
{
    const struct weir_balance *balance = &circuit->balance;
    int32_t held = (int32_t)circuit->held.value, owed = (int32_t)circuit->owed.value;
    int64_t missing = (int64_t)(int32_t)balance->issued - (int32_t)balance->value -
                      circuit->in_flight - held - owed;
    struct weir_phrase ending =
        missing > 0
            ? weir_phrase("%" PRId64 " %s missing.", missing, weir_plural(missing, "is", "are"))
        : missing < 0 ? weir_phrase("That is %" PRId64 " too many.", -missing)
                      : weir_phrase("None is missing.");
    weir_cite(verdict, circuit->sender, balance->changed,
              "%s %s issued to rank %u: %" PRId64 " at the sender, %" PRId64
              " in flight, %d held and %d owed by rank %u. %s",
              weir_count_of(balance->issued, circuit->unit).text,
              weir_plural(balance->issued, "was", "were"), circuit->sender, balance->value,
              circuit->in_flight, held, owed, circuit->receiver, ending.text);
}

/* The credit message is due, and lacks something. */
static enum weir_cause explain_blocked(struct weir_verdict *verdict,
                                       const struct weir_circuit *circuit,
                                       const struct weir_excuse_given *excuse)
{
    uint32_t rank = circuit->receiver;
    if (excuse->lacked.value > 0) {
        weir_cite(verdict, rank, excuse->lacked.changed,
                  "Rank %u has had the %s that its credit message lacked since here, and did not "
                  "try again.",
                  rank, weir_count_of(excuse->lacked.value, excuse->unit).text);
        return WEIR_CAUSE_NEVER_RETRIED;
    }
    if (excuse->record->withhold.ledger == WEIR_LEDGER_SEND_SLOTS)
        return WEIR_CAUSE_UNSIGNALLED;
    weir_cite(verdict, rank, weir_mark_of(excuse->record),
              "Rank %u's credit message is due but it has %s, and only a message from rank %u "
              "would bring one.",
              rank, weir_count_of(0, excuse->unit).text, circuit->sender);
    return WEIR_CAUSE_GRANT_BLOCKED;
}

enum weir_cause weir_explain_circuit(struct weir_verdict *verdict,
                                     const struct weir_circuit *circuit,
                                     const struct weir_excuse_given *excuse)
{
    uint32_t rank = circuit->receiver;
    const struct weir_balance *owed = &circuit->owed;
    const struct weir_withhold_record *said =
        excuse->record ? &excuse->record->withhold : &(struct weir_withhold_record){0};
    struct weir_phrase amount = weir_count_of(owed->value, circuit->unit);
    const char *them = weir_plural(owed->value, "it", "them");
    if (circuit->held.value) {
        weir_cite(verdict, rank, circuit->held.changed, "Rank %u has not reposted %s.", rank,
                  weir_amount(circuit->held.value, WEIR_LEDGER_RECEIVE_BUFFERS).text);
        return WEIR_CAUSE_BUFFER_HELD;
    }
    if (said->why == WEIR_EXCUSE_BALANCE)
        return explain_blocked(verdict, circuit, excuse);
    if (said->why != WEIR_EXCUSE_NOTHING_OWED && owed->value < said->credit_window) {
        weir_cite(verdict, rank, owed->changed,
                  "Rank %u owes %s, but sends a credit message only when it owes %u, and has no "
                  "message of its own to carry %s.",
                  rank, amount.text, said->credit_window, them);
        return WEIR_CAUSE_CREDIT_WITHHELD;
    }
    weir_cite(verdict, rank, owed->changed, "Rank %u owes %s, and has %s without sending %s.", rank,
              amount.text, circuit->receiver_is_away ? "stopped polling" : "polled since", them);
    if (said->why == WEIR_EXCUSE_RETRY)
        weir_cite(verdict, rank, weir_mark_of(excuse->record),
                  "Its credit message failed to post here, and none has been posted since.");
    return WEIR_CAUSE_CREDIT_WITHHELD;
}

bool weir_explain_park(struct weir_verdict *verdict, const struct weir_record *park,
                       const char *phrase, const struct weir_balance *lacked, const char *unit)
{
    bool has = lacked && lacked->value > 0;
    weir_say(verdict, "%s, %s.", phrase, has ? "which it has" : "and none is coming");
    weir_cite(verdict, park->rank, weir_mark_of(park), "The queue was last parked here.");
    if (has)
        weir_cite(verdict, park->rank, lacked->changed,
                  "It has had %s since here, and the queue was not tried again.",
                  weir_count_of(lacked->value, unit).text);
    return has;
}

void weir_cite_unsignalled(struct weir_verdict *verdict, uint32_t rank, struct weir_mark last_post,
                           uint32_t count, const char *where)
{
    weir_cite(verdict, rank, last_post,
              "%s %s asked for no completion, so what %s took never comes back.",
              weir_count_of(count, "post").text, where, weir_plural(count, "it", "they"));
}

void weir_say_loss(struct weir_verdict *verdict, uint32_t rank, int64_t missing, const char *unit,
                   const char *where)
{
    verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
    weir_blame(verdict, rank);
    weir_say(verdict, "Rank %u %s %s%s%s.", rank, missing > 0 ? "lost" : "made up",
             weir_count_of(ABS((int64_t)(int32_t)missing), unit).text, *where ? " " : "", where);
}

void weir_cite_failed_post(struct weir_verdict *verdict, uint32_t rank, struct weir_mark taken,
                           const char *post, int64_t missing, const char *unit)
{
    weir_cite(verdict, rank, taken,
              "The loss is here: %s failed to post, and its %s %s not put back.", post,
              weir_count_of(missing, unit).text, weir_plural(missing, "was", "were"));
}
