#include "record/vocabulary.h"

#include "record/verbs.h"

WEIR_DEFINE_WORDS(weir_ledger_words, "ledger", WEIR_LEDGERS);
WEIR_DEFINE_WORDS(weir_why_words, "why", WEIR_WHYS);
WEIR_DEFINE_WORDS(weir_check_words, "check", WEIR_CHECKS);
WEIR_DEFINE_WORDS(weir_path_words, "path", WEIR_PATHS);
WEIR_DEFINE_WORDS(weir_message_words, "message", WEIR_MESSAGES);
WEIR_DEFINE_WORDS(weir_greeting_words, "greeting", WEIR_GREETINGS);
WEIR_DEFINE_WORDS(weir_oob_news_words, "oob-news", WEIR_OOB_NEWS);
WEIR_DEFINE_WORDS(weir_nic_news_words, "nic-news", WEIR_NIC_NEWS);
WEIR_DEFINE_WORDS(weir_nic_call_words, "nic-call", WEIR_NIC_CALLS);
WEIR_DEFINE_WORDS(weir_call_words, "call", WEIR_CALLS);
WEIR_DEFINE_WORDS(weir_handler_words, "handler", WEIR_HANDLERS);
WEIR_DEFINE_WORDS(weir_timer_words, "timer", WEIR_TIMERS);
WEIR_DEFINE_WORDS(weir_waiter_words, "waiter", WEIR_WAITERS);
WEIR_DEFINE_WORDS(weir_lack_words, "lack", WEIR_LACKS);
WEIR_DEFINE_WORDS(weir_excuse_words, "excuse", WEIR_EXCUSES);
WEIR_DEFINE_WORDS(weir_mishap_words, "mishap", WEIR_MISHAPS);
WEIR_DEFINE_WORDS(weir_verb_words, "verb", WEIR_VERBS);

/* The words for enums of the public API. */

static const struct weir_word lanes[] = {
    [WEIR_LANE_HIGH] = {"high", "small messages and control"},
    [WEIR_LANE_LOW] = {"low", "bulk data"},
};
const struct weir_words weir_lane_words = {"lane", lanes, WEIR_LEN(lanes)};

static const struct weir_word events[] = {
    [WEIR_EVENT_SEND] = {"send", "a put's buffer may be reused"},
    [WEIR_EVENT_ACK] = {"ack", "the target has the put's data"},
    [WEIR_EVENT_PUT] = {"put", "a put has landed in the entry"},
    [WEIR_EVENT_PUT_OVERFLOW] = {"put-overflow", "a put that came early has landed in the entry"},
    [WEIR_EVENT_GET] = {"get", "a get has finished reading the entry"},
    [WEIR_EVENT_REPLY] = {"reply", "a get's data has landed"},
    [WEIR_EVENT_LINK] = {"link", "the entry has joined its list"},
    [WEIR_EVENT_AUTO_UNLINK] = {"auto-unlink", "the entry was used up"},
    [WEIR_EVENT_AUTO_FREE] = {"auto-free", "an overflow block holds no more messages"},
    [WEIR_EVENT_PT_DISABLED] = {"pt-disabled", "a sender is being refused"},
};
const struct weir_words weir_event_words = {"event", events, WEIR_LEN(events)};

static const struct weir_word activities[] = {
    [WEIR_RUNNING] = {"running", "the program may act at any time"},
    [WEIR_WAITING] = {"waiting", "it will do nothing until an operation completes"},
    [WEIR_POLLING] = {"polling", "it is making progress for a while"},
    [WEIR_COMPUTING] = {"computing", "it is making no progress for a while"},
    [WEIR_FINISHED] = {"finished", "it has nothing more to do"},
    [WEIR_SPINNING] = {"spinning", "it does nothing but make progress, inside the labelled call"},
};
const struct weir_words weir_activity_words = {"activity", activities, WEIR_LEN(activities)};

const struct weir_currency_row weir_currencies[WEIR_CURRENCIES] = {
    [WEIR_CREDITS] = {"credit", "credits", WEIR_LEDGER_PEER_CREDITS, WEIR_LEDGER_CREDITS_HELD,
                      WEIR_LEDGER_CREDITS_OWED},
    [WEIR_RING_SLOTS] = {"ring slot", "ring slots", WEIR_LEDGER_RING_SLOTS,
                         WEIR_LEDGER_RING_SLOTS_HELD, WEIR_LEDGER_RING_SLOTS_OWED},
    [WEIR_ALLOWANCES] = {"allowance", "allowances", WEIR_LEDGER_ALLOWANCE,
                         WEIR_LEDGER_ALLOWANCE_HELD, WEIR_LEDGER_ALLOWANCE_OWED},
};
