/* A resource has one door. An account is one ledger's balance for one owner, and changes only
 * through the functions here, each of which records who, how many and why. */
#ifndef WEIR_RECORD_LEDGER_H
#define WEIR_RECORD_LEDGER_H

#include "record/recorder.h"

/* Whose an account or a state machine is. It must outlive them. */
struct weir_owner {
    struct weir_recorder *recorder;
    int32_t peer; /* Or WEIR_NO_PEER. */
    uint32_t id, epoch;
    uint8_t lane; /* Or WEIR_NO_LANE. */
};

struct weir_account {
    const struct weir_owner *owner;
    enum weir_ledger ledger;
    int64_t value, issued; /* Read freely. */
    struct weir_keep keep;
};

static inline struct weir_account weir_account_of(const struct weir_owner *owner,
                                                  enum weir_ledger ledger)
{
    return (struct weir_account){owner, ledger};
}

/* Only for the three below. */
void weir_account_change(struct weir_account *account, int64_t delta, enum weir_why why);

/* The caller has made sure that the balance will not go below zero. Moving nothing records nothing.
 */
static inline void weir_account_move(struct weir_account *account, int64_t delta, enum weir_why why)
{
    if (delta)
        weir_account_change(account, delta, why);
}

void weir_account_issue(struct weir_account *account, int64_t count);
/* Back to nothing, as when the connection that it belongs to is over. */
void weir_account_withdraw(struct weir_account *account);

#endif
