#include "transport/audit.h"

WEIR_SELDOM static void report(struct weir_channel *channel, enum weir_ledger ledger,
                               int32_t missing)
{
    struct weir_recorder *recorder = channel->context->recorder;
    struct weir_record record = weir_record_of(WEIR_KIND_IMBALANCE, channel->owner.peer);
    record.imbalance.ledger = ledger;
    record.imbalance.lane = channel->lane;
    record.imbalance.epoch = channel->owner.epoch;
    record.imbalance.missing = missing;
    record.imbalance.since = recorder->seq;
    weir_record_kept(recorder, &record, &(struct weir_keep){0});
    channel->unbalanced = recorder->failed = true;
}

static inline void check(struct weir_channel *channel, enum weir_ledger ledger, uint32_t by_wire,
                         int64_t by_ledger)
{
    if (by_wire != (uint32_t)by_ledger && !channel->unbalanced)
        report(channel, ledger, (int32_t)(by_wire - (uint32_t)by_ledger));
}

static void audit(struct weir_channel *channel, bool inbound)
{
    const struct weir_tally *out = &channel->outbound, *in = &channel->inbound;
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
        const struct weir_account *balance = &channel->balance[currency];
        check(channel, balance->ledger,
              (uint32_t)balance->issued - out->used[currency] + in->returned[currency],
              balance->value);
        check(channel, channel->owed[currency].ledger, in->used[currency] - out->returned[currency],
              channel->held[currency].value + channel->owed[currency].value);
    }
    check(channel, WEIR_LEDGER_SEND_SLOTS,
          (uint32_t)channel->send_slots.issued - out->posts + in->posts, channel->send_slots.value);
    /* The wire does not show these two, but neither can ever be above what was issued. */
    const struct weir_account *capped[] = {&channel->read_depth, &channel->share};
    for (size_t i = 0; i < WEIR_LEN(capped); i++)
        check(channel, capped[i]->ledger, WEIR_MIN(capped[i]->value, capped[i]->issued),
              capped[i]->value);

    if (!weir_recorder_in_flight(channel->context->recorder))
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_TALLY, channel->owner.peer);
    record.tally.lane = channel->lane;
    record.tally.inbound = inbound;
    record.tally.messages = inbound ? channel->expected_number + channel->sent_early.count +
                                          channel->written_early.count
                                    : channel->next_number;
    record.tally.epoch = channel->owner.epoch;
    record.tally.tally = inbound ? *in : *out;
    weir_record_kept(channel->context->recorder, &record,
                     inbound ? &channel->inbound_keep : &channel->outbound_keep);
}

void weir_audit_outbound(struct weir_channel *channel)
{
    audit(channel, false);
}

void weir_audit_inbound(struct weir_channel *channel)
{
    audit(channel, true);
}
