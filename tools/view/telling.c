/* Messages, states and the program's doings. A kind with no teller of its own is told by its
 * meaning in the schema. */
#include "view/telling.h"

#include "base/units.h"
#include "core/core.h"
#include "doctor/prose.h"
#include "record/schema.h"

void weir_tell_begin(struct weir_telling *telling, enum weir_view_mark mark, const char *label)
{
    telling->mark = mark;
    g_string_append_c(g_string_assign(telling->lines, label), '\n');
}

void weir_tell(struct weir_telling *telling, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    g_string_append(telling->lines, text);
}

void weir_tell_lesson(struct weir_telling *telling, const char *lesson)
{
    g_string_append(telling->lines, ".\n");
    if (!*lesson)
        return;
    g_string_append(g_string_append_c(telling->lines, g_ascii_toupper(*lesson)), lesson + 1);
    g_string_append_c(telling->lines, '.');
}

static void tell_returns(struct weir_telling *telling, const struct weir_wire_record *wire,
                         const char *opening)
{
    for (enum weir_currency currency = 0; currency < WEIR_CURRENCIES; currency++) {
        if (wire->returns[currency]) {
            weir_tell(telling, "%s%s", opening,
                      weir_amount(wire->returns[currency], weir_currencies[currency].balance).text);
            opening = " and ";
        }
    }
}

static const char *lesson_of_post(const struct weir_wire_record *wire)
{
    if (wire->type == WEIR_MESSAGE_CREDIT)
        return "with no message of its own to carry what it owes, a receiver sends one just for "
               "that. It costs an allowance, never a credit, so it can go when the credits have "
               "run out";
    if (wire->path == WEIR_PATH_RING)
        return "a small message is written straight into the peer's memory. That costs a ring "
               "slot instead of a credit, and needs no posted receive";
    return wire->spends == WEIR_LEDGER_PEER_CREDITS
               ? "the credit travels with the message: it is in flight until the receiver polls"
               : "receives are shared among all peers, so no credit is spent";
}

static void tell_post(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    const char *path = weir_words_meaning(&weir_path_words, wire->path);
    if (wire->status != WEIR_OK) {
        weir_tell_begin(telling, WEIR_MARK_TROUBLE, "post fails");
        weir_tell(telling, "Rank {rank}'s post to rank {peer} fails ({status})");
        tell_returns(telling, wire, ". It would have returned ");
        weir_tell_lesson(telling,
                         "nothing has left, so all that was taken for it must be put back");
    } else if (wire->type == WEIR_MESSAGE_NONE) {
        weir_tell_begin(telling, WEIR_MARK_MESSAGE, "{path}");
        weir_tell(telling, "Rank {rank} posts an %s of %s, on rank {peer}'s memory", path,
                  weir_size_text(wire->length).text);
        weir_tell_lesson(telling, "a one-sided operation takes no receive, so it costs no credit, "
                                  "and the peer's program is not told");
    } else {
        bool credit = wire->type == WEIR_MESSAGE_CREDIT;
        weir_tell_begin(telling, WEIR_MARK_MESSAGE, "#{number} {type}");
        weir_tell(telling, "Rank {rank} %s %smessage #{number} %s rank {peer}%s",
                  wire->path == WEIR_PATH_RING ? "writes" : "sends", credit ? "credit " : "",
                  wire->path == WEIR_PATH_RING ? "into" : "to",
                  wire->path == WEIR_PATH_RING ? "'s ring" : " on the {lane} lane");
        if (!credit)
            weir_tell(telling, ": %s", weir_words_meaning(&weir_message_words, wire->type));
        tell_returns(telling, wire, ". Its header returns ");
        weir_tell_lesson(telling, lesson_of_post(wire));
    }
}

static void tell_arrival(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    weir_tell_begin(telling, WEIR_MARK_MESSAGE, "");
    weir_tell(telling, "Rank {rank} finds rank {peer}'s %smessage #{number} in %s",
              wire->type == WEIR_MESSAGE_CREDIT ? "credit " : "",
              wire->path == WEIR_PATH_RING ? "ring slot {index}" : "a receive buffer");
    tell_returns(telling, wire, ". It brings back ");
    weir_tell_lesson(telling, wire->spends == WEIR_NO_LEDGER
                                  ? ""
                                  : "while the message occupies its place, what paid for it is "
                                    "held: it cannot go home yet");
}

static void tell_greeting(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_oob_record *oob = &record->oob;
    const char *meaning = weir_words_meaning(&weir_greeting_words, oob->type);
    if (record->kind == WEIR_KIND_OOB_SEND) {
        bool sent = oob->status == WEIR_OK;
        weir_tell_begin(telling, sent ? WEIR_MARK_MESSAGE : WEIR_MARK_TROUBLE, "{type}");
        weir_tell(telling, "Rank {rank} %s rank {peer} its {type}: \u201c%s\u201d",
                  sent ? "sends" : "cannot send", meaning);
        weir_tell_lesson(telling, "QPs carry nothing until each knows the other's address, so "
                                  "connections are made and ended out of band");
    } else if (oob->news == WEIR_OOB_MESSAGE) {
        weir_tell_begin(telling, WEIR_MARK_MESSAGE, "");
        weir_tell(telling, "Rank {rank} gets rank {peer}'s {type}: \u201c%s\u201d", meaning);
        weir_tell_lesson(telling, "");
    } else {
        weir_tell_begin(telling, oob->news == WEIR_OOB_LEFT ? WEIR_MARK_PLAIN : WEIR_MARK_TROUBLE,
                        "peer {news}");
        weir_tell(telling, "Rank {rank} hears out of band%s: %s",
                  record->peer == WEIR_NO_PEER ? "" : " of rank {peer}",
                  weir_words_meaning(&weir_oob_news_words, oob->news));
        weir_tell_lesson(telling, "");
    }
}

static void tell_state(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_state_record *step = &record->state;
    const struct weir_machine *machine =
        step->machine < WEIR_MACHINE_COUNT ? weir_machines[step->machine] : NULL;
    const struct weir_edge *edge =
        machine ? weir_machine_find(machine, step->from, step->on) : NULL;
    weir_tell_begin(telling, WEIR_MARK_STATE, "{to}");
    weir_tell(telling, "Rank {rank}'s %s{machine}%s goes from {from} to {to}, on {on}",
              step->machine == WEIR_MACHINE_QP && step->lane < WEIR_LANES ? "{lane} " : "",
              record->peer == WEIR_NO_PEER ? "" : " for rank {peer}");
    weir_tell_lesson(telling, edge ? edge->meaning
                              : step->machine == WEIR_MACHINE_VERBS_QP
                                  ? weir_words_meaning(weir_verbs_qp_machine.states, step->to)
                                  : "");
}

static void tell_call(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_call_record *call = &record->call;
    bool sends = record->peer != WEIR_NO_PEER && call->call != WEIR_CALL_APPEND;
    weir_tell_begin(telling, sends ? WEIR_MARK_PLAIN : WEIR_MARK_BOOKKEEPING, "");
    weir_tell(telling, "Rank {rank}'s program calls %s",
              weir_words_meaning(&weir_call_words, call->call));
    if (sends && call->length)
        weir_tell(telling, ", for %s", weir_size_text(call->length).text);
    if (sends)
        weir_tell(telling, ", with rank {peer}");
    weir_tell_lesson(telling,
                     sends ? "the call returns at once: what cannot be done yet is queued" : "");
}

static void tell_program(struct weir_telling *telling, const struct weir_record *record)
{
    enum weir_activity activity = record->program.activity;
    bool news =
        activity == WEIR_COMPUTING || activity == WEIR_FINISHED || activity == WEIR_SPINNING;
    weir_tell_begin(telling, news ? WEIR_MARK_STATE : WEIR_MARK_BOOKKEEPING,
                    activity == WEIR_SPINNING ? "in {label}" : "{activity}");
    weir_tell(telling, "Rank {rank}'s program is {activity}%s",
              *record->program.label ? " ({label})" : "");
    weir_tell_lesson(telling, weir_words_meaning(&weir_activity_words, activity));
}

static void tell_completion(struct weir_telling *telling, const struct weir_record *record)
{
    bool good = record->completion.status == WEIR_OK;
    weir_tell_begin(telling, good ? WEIR_MARK_BOOKKEEPING : WEIR_MARK_TROUBLE, "{status}");
    weir_tell(telling, good ? "Rank {rank} learns that its posts to rank {peer}, up to number "
                              "{index}, are done"
                            : "Rank {rank} polls a completion that has failed with {status}");
    weir_tell_lesson(telling, good ? "that frees their send slots, but no credit: the peer's "
                                     "device has the messages, and its buffers are still full"
                                   : "a QP that fails flushes all its other work");
}

static void tell_nic_event(struct weir_telling *telling, const struct weir_record *record)
{
    unsigned event = record->nic_event.event;
    bool usual = event == WEIR_NIC_QP_READY || event == WEIR_NIC_SRQ_LOW || event == WEIR_NIC_OTHER;
    weir_tell_begin(telling, usual ? WEIR_MARK_BOOKKEEPING : WEIR_MARK_TROUBLE, "{event}");
    weir_tell(telling, "Rank {rank}'s device reports that %s",
              weir_words_meaning(&weir_nic_news_words, event));
    weir_tell_lesson(telling, "");
}

static void tell_nic_call(struct weir_telling *telling, const struct weir_record *record)
{
    bool good = record->nic.status == WEIR_OK;
    weir_tell_begin(telling, good ? WEIR_MARK_BOOKKEEPING : WEIR_MARK_TROUBLE, "{call} fails");
    weir_tell(telling, "Rank {rank} asks its device for a {call}%s",
              good ? "" : ", which fails: {text}");
    weir_tell_lesson(telling, "");
}

static void tell_event(struct weir_telling *telling, const struct weir_record *record)
{
    bool good = record->event.status == WEIR_OK;
    weir_tell_begin(telling, good ? WEIR_MARK_BOOKKEEPING : WEIR_MARK_TROUBLE, "{status}");
    weir_tell(telling, "Rank {rank}'s operation {id} gives a {type} event%s",
              good ? "" : ", with {status}");
    weir_tell_lesson(telling,
                     good ? weir_words_meaning(&weir_event_words, record->event.type) : "");
}

static void tell_mishap(struct weir_telling *telling, const struct weir_record *record)
{
    weir_tell_begin(telling, WEIR_MARK_TROUBLE, "{what}");
    weir_tell(telling, "On rank {rank}'s QP, %s%s",
              weir_words_meaning(&weir_mishap_words, record->mishap.what),
              record->extra ? ": {text}" : "");
    weir_tell_lesson(telling, "the program is not told of this unless the device gives up");
}

static void tell_remark(struct weir_telling *telling, const struct weir_record *record)
{
    bool calm = record->kind == WEIR_KIND_NOTE && !record->note.warning;
    weir_tell_begin(telling, calm ? WEIR_MARK_PLAIN : WEIR_MARK_TROUBLE, "{kind}");
    weir_tell(telling, "Rank {rank} records a {kind}: {text}");
    weir_tell_lesson(telling, calm ? "" : weir_kinds[record->kind].meaning);
}

static void tell_any(struct weir_telling *telling, const struct weir_record *record)
{
    weir_tell_begin(telling, WEIR_MARK_BOOKKEEPING, "");
    weir_tell(telling, "At rank {rank}, %s", weir_kinds[record->kind].meaning);
    weir_tell_lesson(telling, "");
}

void weir_record_tell(struct weir_telling *telling, const struct weir_record *record)
{
    static weir_teller *const tellers[WEIR_KIND_COUNT] = {
        [WEIR_KIND_CALL] = tell_call,
        [WEIR_KIND_ARRIVE] = tell_arrival,
        [WEIR_KIND_COMPLETION] = tell_completion,
        [WEIR_KIND_NIC_EVENT] = tell_nic_event,
        [WEIR_KIND_OOB_RECEIVE] = tell_greeting,
        [WEIR_KIND_NIC] = tell_nic_call,
        [WEIR_KIND_POST] = tell_post,
        [WEIR_KIND_OOB_SEND] = tell_greeting,
        [WEIR_KIND_EVENT] = tell_event,
        [WEIR_KIND_STATE] = tell_state,
        [WEIR_KIND_CREDIT] = weir_tell_credit,
        [WEIR_KIND_PARK] = weir_tell_park,
        [WEIR_KIND_WAKE] = weir_tell_wake,
        [WEIR_KIND_WITHHOLD] = weir_tell_withhold,
        [WEIR_KIND_IMBALANCE] = weir_tell_imbalance,
        [WEIR_KIND_PROGRAM] = tell_program,
        [WEIR_KIND_FAILURE] = tell_remark,
        [WEIR_KIND_NOTE] = tell_remark,
        [WEIR_KIND_MISHAP] = tell_mishap,
        [WEIR_KIND_FAULT] = tell_remark,
        [WEIR_KIND_PROCESS] = weir_tell_process,
        [WEIR_KIND_QUEUE] = weir_tell_queue,
        [WEIR_KIND_POST_SEND] = weir_tell_post_send,
        [WEIR_KIND_POST_RECEIVE] = weir_tell_post_receive,
        [WEIR_KIND_WC] = weir_tell_wc,
        [WEIR_KIND_WC_MADE] = weir_tell_wc,
        [WEIR_KIND_REFUSAL] = weir_tell_refusal,
        [WEIR_KIND_ASYNC_EVENT] = weir_tell_async_event,
        [WEIR_KIND_CM] = weir_tell_cm,
        [WEIR_KIND_NOTIFY] = weir_tell_notify,
    };
    (tellers[record->kind] ? tellers[record->kind] : tell_any)(telling, record);
}
