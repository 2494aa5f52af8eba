/* Credits, and waiting for them. Ledgers are told by their roles in the trace's dictionary, so one
 * that a program declared reads like Weir's own. */
#include <string.h>

#include "base/units.h"
#include "doctor/prose.h"
#include "trace/dictionary.h"
#include "view/telling.h"

/* "credit". A declared ledger's name will do if it is a plural, such as "tokens". */
static struct weir_phrase unit_of(const struct weir_telling *telling, uint8_t ledger)
{
    const struct weir_dictionary_ledger *about =
        &weir_trace_dictionary(telling->trace)->ledgers[ledger];
    uint8_t balance = about->role == WEIR_LEDGER_IS_LOCAL ? ledger : about->balance;
    const char *name = weir_dictionary_ledger_name(weir_trace_dictionary(telling->trace), balance);
    if (balance < WEIR_LEDGER_COUNT)
        return weir_phrase("%s", weir_unit_of(balance));
    return g_str_has_suffix(name, "s") ? weir_phrase("%.*s", (int)strlen(name) - 1, name)
                                       : weir_phrase("\u201c%s\u201d unit", name);
}

static struct weir_phrase amount_of(const struct weir_telling *telling, int64_t count,
                                    uint8_t ledger)
{
    return weir_count_of(count < 0 ? -MAX(count, -INT64_MAX) : count,
                         unit_of(telling, ledger).text);
}

/* The moves that take a credit round: the words before and after the amount. */
static const struct move {
    enum weir_ledger_role role;
    enum weir_why why;
    const char *before, *after, *lesson;
} moves[] = {
    {WEIR_LEDGER_IS_BALANCE, WEIR_WHY_ISSUE, "starts with", "for sending to {whom}",
     "each stands for a place that the peer has made ready for one message"},
    {WEIR_LEDGER_IS_BALANCE, WEIR_WHY_SEND, "spends", "to send to {whom}, and has {value} left",
     "paying first proves that the message has a place to land. With none left, a sender waits"},
    {WEIR_LEDGER_IS_BALANCE, WEIR_WHY_RETURN, "gets", "back from {whom}, and now has {value}",
     "the circle is complete: they can be spent again"},
    {WEIR_LEDGER_IS_BALANCE, WEIR_WHY_REFUND, "puts back", "for {whom}, and has {value} again",
     "the post that it paid for has failed"},
    {WEIR_LEDGER_IS_OWED, WEIR_WHY_RELEASE, "frees the place, so",
     "is due back to {whom}: it now owes {value}",
     "the sender cannot see this. What is owed must be carried home by a message going that way"},
    {WEIR_LEDGER_IS_OWED, WEIR_WHY_GRANT, "puts", "that it owes {whom} in an outgoing message",
     "they are on the way back until the sender reads it"},
    {WEIR_LEDGER_IS_OWED, WEIR_WHY_REFUND, "owes", "to {whom} again",
     "the message that was to carry them has failed to post"},
};

static bool tell_move(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_credit_record *credit = &record->credit;
    const struct weir_dictionary_ledger *ledger =
        &weir_trace_dictionary(telling->trace)->ledgers[credit->ledger];
    for (const struct move *move = moves; move < moves + WEIR_LEN(moves); move++) {
        if (move->role != ledger->role || move->why != credit->why)
            continue;
        weir_tell_begin(
            telling,
            ledger->balance == WEIR_LEDGER_ALLOWANCE ? WEIR_MARK_BOOKKEEPING : WEIR_MARK_PLAIN, "");
        weir_tell(telling, "Rank {rank} %s %s %s", move->before,
                  amount_of(telling, credit->delta, credit->ledger).text, move->after);
        g_string_replace(telling->lines, "{whom}",
                         record->peer == WEIR_NO_PEER ? "its peer"
                         : credit->why == WEIR_WHY_ISSUE && credit->lane < WEIR_LANES
                             ? "rank {peer} on the {lane} lane"
                             : "rank {peer}",
                         1);
        weir_tell_lesson(telling, move->lesson);
        return true;
    }
    return false;
}

void weir_tell_credit(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_credit_record *credit = &record->credit;
    if (tell_move(telling, record))
        return;
    bool declared = credit->ledger >= WEIR_LEDGER_COUNT;
    bool local =
        weir_trace_dictionary(telling->trace)->ledgers[credit->ledger].role == WEIR_LEDGER_IS_LOCAL;
    weir_tell_begin(telling,
                    credit->why == WEIR_WHY_UNEXPLAINED ? WEIR_MARK_TROUBLE
                    : declared && local                 ? WEIR_MARK_PLAIN
                                                        : WEIR_MARK_BOOKKEEPING,
                    "{why}");
    weir_tell(telling, "Rank {rank}'s {ledger}%s %s to {value}: %s",
              record->peer == WEIR_NO_PEER ? "" : " for rank {peer}",
              credit->delta < 0 ? "goes down" : "goes up",
              weir_words_meaning(&weir_why_words, credit->why));
    g_autofree char *lesson = g_strconcat(
        "this ledger counts ", weir_words_meaning(&weir_ledger_words, credit->ledger), NULL);
    weir_tell_lesson(telling, declared ? "" : lesson);
}

static void tell_lack(struct weir_telling *telling, const struct weir_park_record *park)
{
    if (park->lacks == WEIR_LACKS_BALANCE)
        weir_tell(telling, " for %s", weir_one_of(unit_of(telling, park->ledger).text).text);
    else if (park->lacks < weir_lack_words.count)
        weir_tell(telling, ": %s", weir_words_meaning(&weir_lack_words, park->lacks));
    else
        weir_tell(telling, " for {lacks}");
}

static const char *lesson_of_lack(unsigned lacks)
{
    static const char *const lessons[] = {
        [WEIR_LACKS_BALANCE] = ("this is back-pressure, and no fault so long as what it lacks is "
                                "on its way. If that never comes, it is a hang"),
        [WEIR_LACKS_CONNECTION] = "ranks connect on first use, and operations queue meanwhile",
        [WEIR_LACKS_MESSAGE] =
            "this wait is the program's own: only the peer's program can end it, by sending",
        [WEIR_LACKS_ENTRY] =
            "only the receiving program can end this wait, by posting a receive that matches",
        [WEIR_LACKS_RESUME] =
            "the peer has no room for more early messages, and will say when it has",
    };
    return lacks < WEIR_LEN(lessons) && lessons[lacks] ? lessons[lacks] : "";
}

void weir_tell_park(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    bool starved = park->lacks == WEIR_LACKS_BALANCE || park->lacks == WEIR_LACKS_RESUME;
    const char *peer = record->peer == WEIR_NO_PEER ? "any rank" : "rank {peer}";
    struct weir_text size = weir_size_text(park->length);
    weir_tell_begin(telling, starved ? WEIR_MARK_WAIT : WEIR_MARK_PLAIN, "{count} waiting");
    if (park->waiter == WEIR_WAITER_LANE || park->waiter == WEIR_WAITER_OUTBOX)
        weir_tell(telling, "%s, rank {rank} has {count} %s to %s waiting",
                  park->waiter == WEIR_WAITER_LANE ? "On the {lane} lane" : "In its outbox",
                  weir_plural(park->count, "send", "sends"), peer);
    else if (park->waiter >= WEIR_FIRST_DECLARED)
        weir_tell(telling, "In its {waiter}%s, rank {rank} has {count} waiting",
                  record->peer == WEIR_NO_PEER ? "" : " for rank {peer}");
    else if (park->waiter == WEIR_WAITER_ENTRY)
        weir_tell(telling, "Rank {rank}'s receive of %s from %s waits", size.text, peer);
    else if (park->waiter == WEIR_WAITER_PUT)
        weir_tell(telling, "Rank {rank}'s send of %s to %s waits", size.text, peer);
    else if (park->waiter == WEIR_WAITER_UNEXPECTED)
        weir_tell(telling, "Rank {rank} keeps an early message of %s from %s", size.text, peer);
    else
        weir_tell(telling, "Rank {rank}'s {waiter}%s waits",
                  record->peer == WEIR_NO_PEER ? "" : " for rank {peer}");
    tell_lack(telling, park);
    weir_tell_lesson(telling, lesson_of_lack(park->lacks));
}

void weir_tell_wake(struct weir_telling *telling, const struct weir_record *record)
{
    bool lane = record->park.waiter == WEIR_WAITER_LANE;
    bool notable = lane || record->park.waiter >= WEIR_WAITER_THREAD;
    weir_tell_begin(telling, notable ? WEIR_MARK_PLAIN : WEIR_MARK_BOOKKEEPING, "");
    weir_tell(telling, lane ? "Nothing waits on rank {rank}'s {lane} lane to rank {peer} any more"
                            : "Rank {rank}'s {waiter} waits no longer");
    weir_tell_lesson(telling, "");
}

void weir_tell_withhold(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_withhold_record *withhold = &record->withhold;
    bool blocked = withhold->why == WEIR_EXCUSE_BALANCE || withhold->why == WEIR_EXCUSE_RETRY;
    bool idle =
        withhold->why == WEIR_EXCUSE_NOTHING_OWED || withhold->why == WEIR_EXCUSE_PEER_FINISHED;
    weir_tell_begin(telling,
                    blocked ? WEIR_MARK_WAIT
                    : idle  ? WEIR_MARK_BOOKKEEPING
                            : WEIR_MARK_PLAIN,
                    "grant blocked");
    weir_tell(telling, "Rank {rank} sends %s no credit message: ",
              record->peer == WEIR_NO_PEER ? "its peer" : "rank {peer}");
    if (withhold->why == WEIR_EXCUSE_BALANCE)
        weir_tell(telling, "one is due, but lacks %s",
                  weir_one_of(unit_of(telling, withhold->ledger).text).text);
    else if (withhold->why == WEIR_EXCUSE_BELOW_WINDOW && withhold->credit_window)
        weir_tell(telling, "none is due until it owes {credit_window} credits");
    else
        weir_tell(telling, "%s",
                  withhold->why < weir_excuse_words.count
                      ? weir_words_meaning(&weir_excuse_words, withhold->why)
                      : "{why}");
    weir_tell_lesson(telling, withhold->why == WEIR_EXCUSE_BELOW_WINDOW
                                  ? "returning credits in batches saves messages, but a batch "
                                    "must be one that the sender can fill"
                                  : "");
}

void weir_tell_imbalance(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_imbalance_record *imbalance = &record->imbalance;
    weir_tell_begin(telling, WEIR_MARK_TROUBLE, "does not sum");
    weir_tell(telling, "Rank {rank}'s ledger {ledger} no longer sums: %s %s, since record #{since}",
              amount_of(telling, imbalance->missing, imbalance->ledger).text,
              imbalance->missing < 0 ? "too many" : "missing");
    weir_tell_lesson(telling, imbalance->check
                                  ? weir_words_meaning(&weir_check_words, imbalance->check)
                                  : "each is in exactly one place, so the places must add up to "
                                    "what was issued. What leaks never comes back");
}
