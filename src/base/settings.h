/* The settings table. One row gives a setting's name, type, range, default and help; parsing,
 * `weir info`, the manual's page and the copy in each trace all come from it. */
#ifndef WEIR_BASE_SETTINGS_H
#define WEIR_BASE_SETTINGS_H

#include <stdint.h>
#include <stdio.h>

#include <weir/settings.h>

#include "base/flaw.h"

/* What a kept put costs in overflow_bytes, besides its data. */
enum {
    WEIR_UNEXPECTED_HEADER_BYTES = 64
};

enum {
    WEIR_NAME_BYTES = 64,
    WEIR_PATH_BYTES = 1024,
    WEIR_MAX_RANKS = 1 << 20
};

/* What rnr_retry=7 means. Soft-RoCE reads retry_count=7 in the same way. */
enum {
    WEIR_RETRY_FOR_EVER = 7
};

enum weir_nic_kind {
    WEIR_NIC_AUTO,
    WEIR_NIC_SIM,
    WEIR_NIC_VERBS,
    WEIR_NIC_OFI
};
enum weir_atomics {
    WEIR_ATOMICS_DEVICE,
    WEIR_ATOMICS_HOST
};
enum weir_profile {
    WEIR_PROFILE_MODERN,
    WEIR_PROFILE_2003,
    WEIR_PROFILES
};
enum weir_trace_mode {
    WEIR_TRACE_OFF,
    WEIR_TRACE_FLIGHT,
    WEIR_TRACE_FULL
};

/* The table in settings_table.c explains each field. */
struct weir_settings {
    uint64_t credits, credit_window, credit_reserve, send_slots, signal_every;
    uint64_t srq, srq_buffers, srq_low, srq_budget, srq_share;
    uint64_t ring_slots, ring_threshold, ring_window, ring_peers, ring_slot_bytes;
    uint64_t eager_limit, fragment_bytes, inline_limit, transfer_limit, read_depth, atomics;
    uint64_t pool_bytes, pin_limit, cq_size;
    uint64_t overflow_bytes, event_slots, match_window, max_operations, get_retries;
    uint64_t resend_interval, connect_timeout, close_timeout;
    uint64_t nic, profile, port, gid_index, pkey, service_level, traffic_class, static_rate, mtu;
    uint64_t ack_timeout, retry_count, rnr_timer, rnr_retry;
    uint64_t trace, trace_limit, trace_tail, trace_packets;
    uint64_t threads, unsafe;
    char device[WEIR_NAME_BYTES], provider[WEIR_NAME_BYTES], interface[WEIR_NAME_BYTES];
    char trace_dir[WEIR_PATH_BYTES];

    uint64_t given; /* A bit per row: the user chose this value, so it is not derived. */
    uint64_t flaws; /* A bit per enum weir_flaw. */
    weir_note_handler *on_note;
    void *note_user;
};

enum weir_setting_type {
    WEIR_SETTING_COUNT,
    WEIR_SETTING_SIZE,
    WEIR_SETTING_TIME,
    WEIR_SETTING_CHOICE,
    WEIR_SETTING_TEXT,
};

struct weir_setting {
    const char *name;
    size_t offset;
    enum weir_setting_type type;
    uint64_t least, most; /* For text, `most` is the field's size. */
    const struct weir_words *choices;
    const char
        *initial; /* The default, as a user would type it; NULL if there is no fixed one... */
    const char *derived; /* ...and then this says in words where it comes from. */
    const char *help;
};

extern const struct weir_setting weir_setting_rows[];
extern const size_t weir_setting_count;

void weir_settings_init(struct weir_settings *settings);
/* NULL, with the nearest name in the error, if there is no such setting. */
const struct weir_setting *weir_setting_find(const char *key, struct weir_error *error);
/* Takes "key=value". */
enum weir_status weir_settings_assign(struct weir_settings *settings, const char *assignment,
                                      struct weir_error *error);

bool weir_settings_given_at(const struct weir_settings *settings, size_t offset);
#define WEIR_GIVEN(settings, field) \
    weir_settings_given_at(settings, offsetof(struct weir_settings, field))

/* Derives the values that the user left alone and refuses combinations that can hang. May be called
 * again after more changes. */
enum weir_status weir_settings_resolve(struct weir_settings *settings, uint32_t ranks,
                                       struct weir_error *error);
/* What a job of this size needs; a lower connect_timeout earns a warning. */
uint64_t weir_connect_timeout_needed(uint32_t ranks);

/* Prints a value as it would be typed: "auto" if it is left to the device. */
void weir_setting_print(const struct weir_settings *settings, const struct weir_setting *row,
                        FILE *out);

static inline bool weir_flawed(const struct weir_settings *settings, enum weir_flaw flaw)
{
    return __builtin_expect((settings->flaws >> flaw & 1) != 0, 0);
}

#endif
