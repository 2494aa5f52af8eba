#include "record/verbs_words.h"

WEIR_DEFINE_WORDS(weir_process_news_words, "process-news", WEIR_PROCESS_NEWS);
WEIR_DEFINE_WORDS(weir_queue_type_words, "queue-type", WEIR_QUEUE_TYPES);
WEIR_DEFINE_WORDS(weir_queue_change_words, "queue-change", WEIR_QUEUE_CHANGES);
WEIR_DEFINE_WORDS(weir_work_words, "work", WEIR_WORKS);
WEIR_DEFINE_WORDS(weir_wc_status_words, "wc-status", WEIR_WC_STATUSES);
WEIR_DEFINE_WORDS(weir_async_event_words, "async-event", WEIR_ASYNC_EVENTS);
WEIR_DEFINE_WORDS(weir_cm_step_words, "cm-step", WEIR_CM_STEPS);
WEIR_DEFINE_WORDS(weir_notify_step_words, "notify-step", WEIR_NOTIFY_STEPS);
WEIR_DEFINE_WORDS(weir_declarable_words, "declarable", WEIR_DECLARABLES);

static const struct weir_word state_rows[] = {WEIR_VERBS_QP_STATES(WEIR_AS_WORD)};
static const struct weir_word trigger_rows[] = {WEIR_VERBS_QP_TRIGGERS(WEIR_AS_WORD)};
static const struct weir_words states = {"state", state_rows, WEIR_LEN(state_rows)};
static const struct weir_words triggers = {"trigger", trigger_rows, WEIR_LEN(trigger_rows)};

#define EDGE(from, on, to, meaning)                                              \
    {                                                                            \
        WEIR_VERBS_QP_##from, WEIR_VERBS_QP_ON_##on, WEIR_VERBS_QP_##to, meaning \
    }
#define WAYS_OUT(from)                                    \
    EDGE(from, MODIFY, ERR, "posted work is flushed"),    \
        EDGE(from, ERROR, ERR, "posted work is flushed"), \
        EDGE(from, MODIFY, RESET, "posted work is forgotten")

static const struct weir_edge edges[] = {
    EDGE(RESET, MODIFY, INIT, "receives may be posted"),
    EDGE(INIT, MODIFY, RTR, "packets may arrive"),
    EDGE(RTR, MODIFY, RTS, "sends may be posted"),
    EDGE(RTS, MODIFY, SQD, "the send queue drains"),
    EDGE(SQD, MODIFY, RTS, "sending resumes"),
    EDGE(RTS, ERROR, SQE, "an unreliable QP's send failed"),
    EDGE(SQD, ERROR, SQE, "an unreliable QP's send failed"),
    EDGE(SQE, MODIFY, RTS, "sending resumes"),
    EDGE(RESET, MODIFY, ERR, "it is given up unused"),
    WAYS_OUT(INIT),
    WAYS_OUT(RTR),
    WAYS_OUT(RTS),
    WAYS_OUT(SQD),
    WAYS_OUT(SQE),
    EDGE(ERR, MODIFY, RESET, "the only way out of ERR"),
};

const struct weir_machine weir_verbs_qp_machine = {
    (enum weir_machine_id)WEIR_MACHINE_VERBS_QP,
    "verbs-qp",
    "A queue pair of a verbs program, as the program and the device move it.",
    &states,
    &triggers,
    edges,
    WEIR_LEN(edges),
};
