/* Results. Every call that can fail returns a status; none prints or exits. */
#ifndef WEIR_STATUS_H
#define WEIR_STATUS_H

#define WEIR_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers appear in traces, so new ones go at the end. */
enum weir_status {
    WEIR_OK,
    WEIR_AGAIN, /* Not an error: nothing happened or no room yet. Make progress and try again. */
    WEIR_ERR_INVALID,
    WEIR_ERR_IN_HANDLER,
    WEIR_ERR_NO_MEMORY,
    WEIR_ERR_NO_DEVICE,
    WEIR_ERR_LOCKED_MEMORY,
    WEIR_ERR_UNSUPPORTED,
    WEIR_ERR_SYSTEM,
    WEIR_ERR_DEVICE,
    WEIR_ERR_NO_BUFFER,
    WEIR_ERR_TIMEOUT,
    WEIR_ERR_MISMATCH,
    WEIR_ERR_PROTOCOL,
    WEIR_ERR_PEER_GONE,
    WEIR_ERR_UNREACHABLE,
    WEIR_ERR_RNR,
    WEIR_ERR_ACCESS,
    WEIR_ERR_LENGTH,
    WEIR_ERR_FLUSHED,
    WEIR_ERR_CQ_OVERRUN,
    WEIR_ERR_NO_MATCH,
    WEIR_ERR_CANCELLED,
    WEIR_ERR_CORRUPTION,
};

/* What went wrong, for calls that have no context to ask. Passing NULL is always allowed. */
struct weir_error {
    enum weir_status status;
    char message[508];
};

/* The word used in traces, such as "peer-gone". */
WEIR_API const char *weir_status_name(enum weir_status status);
/* A phrase for people. */
WEIR_API const char *weir_status_message(enum weir_status status);

#ifdef __cplusplus
}
#endif
#endif
