#include "record/ledger.h"

#include <assert.h>

void weir_account_change(struct weir_account *account, int64_t delta, enum weir_why why)
{
    const struct weir_owner *owner = account->owner;
    account->value += delta;
    assert(account->value >= 0);

    struct weir_record record = weir_record_of(WEIR_KIND_CREDIT, owner->peer);
    record.credit.ledger = account->ledger;
    record.credit.lane = owner->lane;
    record.credit.why = why;
    record.credit.id = owner->id;
    record.credit.epoch = owner->epoch;
    record.credit.delta = delta;
    record.credit.value = account->value;
    record.credit.issued = account->issued;
    weir_record_kept(owner->recorder, &record, &account->keep);
}

void weir_account_issue(struct weir_account *account, int64_t count)
{
    account->issued += count;
    weir_account_move(account, count, WEIR_WHY_ISSUE);
}

void weir_account_withdraw(struct weir_account *account)
{
    if (!account->value && !account->issued)
        return;
    account->issued = 0;
    weir_account_change(account, -account->value, WEIR_WHY_WITHDRAW);
}
