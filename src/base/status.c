#include "base/error.h"

static const struct weir_word statuses[] = {
    [WEIR_OK] = {"ok", "success"},
    [WEIR_AGAIN] = {"again", "not now: make progress and try again"},
    [WEIR_ERR_INVALID] = {"invalid", "an argument, setting or input is not valid"},
    [WEIR_ERR_IN_HANDLER] = {"in-handler", "a handler may not make this call"},
    [WEIR_ERR_NO_MEMORY] = {"no-memory", "out of memory"},
    [WEIR_ERR_NO_DEVICE] = {"no-device", "no usable device was found"},
    [WEIR_ERR_LOCKED_MEMORY] = {"locked-memory", "memory could not be pinned"},
    [WEIR_ERR_UNSUPPORTED] = {"unsupported", "this machine or device cannot do that"},
    [WEIR_ERR_SYSTEM] = {"system", "a system call failed"},
    [WEIR_ERR_DEVICE] = {"device", "the device reported an error"},
    [WEIR_ERR_NO_BUFFER] = {"no-buffer", "no buffer could be had"},
    [WEIR_ERR_TIMEOUT] = {"timeout", "the peer did not answer in time"},
    [WEIR_ERR_MISMATCH] = {"mismatch", "the peer's version or settings differ"},
    [WEIR_ERR_PROTOCOL] = {"protocol", "the peer broke the protocol"},
    [WEIR_ERR_PEER_GONE] = {"peer-gone", "the peer died, left or gave up the connection"},
    [WEIR_ERR_UNREACHABLE] = {"unreachable", "no acknowledgement came, and the retries ran out"},
    [WEIR_ERR_RNR] = {"rnr", "the peer had no receive posted, and the RNR retries ran out"},
    [WEIR_ERR_ACCESS] = {"access", "the key, range or rights do not allow the access"},
    [WEIR_ERR_LENGTH] = {"length", "the message is longer than its receive buffer"},
    [WEIR_ERR_FLUSHED] = {"flushed", "the QP was in its error state"},
    [WEIR_ERR_CQ_OVERRUN] = {"cq-overrun", "a completion queue overflowed"},
    [WEIR_ERR_NO_MATCH] = {"no-match", "no entry or handler matched"},
    [WEIR_ERR_CANCELLED] = {"cancelled", "the operation was cancelled"},
    [WEIR_ERR_CORRUPTION] = {"corruption", "data was wrong, repeated or out of order"},
};

const struct weir_words weir_status_words = {"status", statuses, WEIR_LEN(statuses)};

const char *weir_status_name(enum weir_status status)
{
    return weir_words_name(&weir_status_words, status);
}

const char *weir_status_message(enum weir_status status)
{
    return weir_words_meaning(&weir_status_words, status);
}
