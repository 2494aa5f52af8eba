/* How settings depend on one another. Defaults derive from what the user did choose, so that
 * setting one value alone is safe; a combination that can hang is refused with the reason. */
#include <inttypes.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/units.h"

#define DERIVE(field, value) (s->field = WEIR_GIVEN(s, field) ? s->field : (value))
#define UNSAFE(format, ...)                                                                     \
    WEIR_FAIL(error, WEIR_ERR_INVALID, format ". Change it, or set unsafe=on to see it happen", \
              __VA_ARGS__)

enum {
    DEEPEST_QUEUE = 16384
};

static uint64_t part(uint64_t whole, uint64_t parts)
{
    return WEIR_MAX((whole + parts - 1) / parts, 1);
}

uint64_t weir_connect_timeout_needed(uint32_t ranks)
{
    return 10 * WEIR_MS * ranks; /* In the worst case one rank answers everybody in turn. */
}

static void derive(struct weir_settings *s, uint32_t ranks)
{
    DERIVE(credit_window, part(s->credits, 2));
    DERIVE(ring_window, part(s->ring_slots, 2));
    DERIVE(send_slots, s->credits + s->credit_reserve + s->ring_slots);
    DERIVE(signal_every, WEIR_MIN(WEIR_MAX(s->send_slots / 4, 1), 16));
    DERIVE(srq_buffers, WEIR_MIN(8 * s->credits, DEEPEST_QUEUE));
    DERIVE(srq_low, part(3 * s->srq_buffers, 4));
    DERIVE(srq_budget, part(s->srq_buffers, 2));
    DERIVE(srq_share, part(s->srq_budget, 4));
    DERIVE(rnr_retry, s->srq ? WEIR_RETRY_FOR_EVER : 0);
    DERIVE(fragment_bytes, WEIR_MAX(16 * WEIR_KIB, s->eager_limit));
    DERIVE(match_window, WEIR_MAX(64, 4 * (s->credits + s->ring_slots)));
    DERIVE(connect_timeout, 60 * WEIR_SECOND + weir_connect_timeout_needed(ranks));
    DERIVE(close_timeout, s->connect_timeout);
}

static enum weir_status check_sense(const struct weir_settings *s, struct weir_error *error)
{
    if (s->mtu & (s->mtu - 1))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "mtu must be 256, 512, 1024, 2048 or 4096");
    if (s->ring_slot_bytes % 8)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "ring_slot_bytes must be a multiple of 8");
    if (s->fragment_bytes < s->eager_limit)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "fragment_bytes (%s) is below eager_limit (%s)",
                         weir_size_exact(s->fragment_bytes).text,
                         weir_size_exact(s->eager_limit).text);
    if (s->srq_low > s->srq_buffers)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "srq_low=%" PRIu64 " is above srq_buffers=%" PRIu64, s->srq_low,
                         s->srq_buffers);
    return WEIR_OK;
}

static enum weir_status check_safety(const struct weir_settings *s, struct weir_error *error)
{
    if (s->credit_window > s->credits)
        return UNSAFE("credit_window=%" PRIu64 " is above credits=%" PRIu64
                      ": that many can never be owed, so one-way traffic would stop for good",
                      s->credit_window, s->credits);
    if (s->ring_slots && s->ring_window > s->ring_slots)
        return UNSAFE("ring_window=%" PRIu64 " is above ring_slots=%" PRIu64
                      ": that many can never be owed, so ring slots would have no way home",
                      s->ring_window, s->ring_slots);
    if (s->credit_reserve == 0)
        return UNSAFE("credit_reserve=%" PRIu64 " leaves no buffer for a credit message, so a "
                      "sender that ran out of credits might never get one back",
                      s->credit_reserve);
    if (s->srq && s->srq_low == 0)
        return UNSAFE("srq_low=%" PRIu64 " never refills the shared receive queue, so senders "
                      "would retry for ever",
                      s->srq_low);
    if (s->srq && s->rnr_retry != WEIR_RETRY_FOR_EVER)
        return UNSAFE("rnr_retry=%" PRIu64 " with srq=on lets an ordinary burst fail a connection, "
                      "since only RNR retry holds senders back",
                      s->rnr_retry);
    return WEIR_OK;
}

enum weir_status weir_settings_resolve(struct weir_settings *settings, uint32_t ranks,
                                       struct weir_error *error)
{
    derive(settings, ranks);
    enum weir_status status = check_sense(settings, error);
    return status != WEIR_OK || settings->unsafe ? status : check_safety(settings, error);
}
