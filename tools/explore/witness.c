/* A fatal fault may rightly fail a connection, so an error alone proves nothing. What must hold
 * after any fault is that ledgers sum, data is right, and every rank that lives comes to its end.
 *
 * The one exception is a receive that nobody can know to be in vain: its sender died without ever
 * being in touch, or it accepts any sender and a message was lost with its connection. */
#include "explore/witness.h"

#include <string.h>

#include "core/core.h"
#include "fault/inject.h"

WEIR_DEFINE_WORDS(weir_symptom_words, "symptom", WEIR_SYMPTOMS);

struct weir_witnessed {
    bool left, killed;
    bool unconnected; /* The last time that it tried to connect a QP, that failed. */
    bool bereaved;    /* It has been told of a death. */
};

struct receive {
    uint64_t key; /* First, for g_int64_hash(). */
    uint32_t rank;
    int32_t peer;
};

void weir_witness_begin(struct weir_witness *witness, const struct weir_launch_plan *plan)
{
    *witness = (struct weir_witness){plan, .ranks = g_new0(struct weir_witnessed, plan->ranks)};
    if (plan->faults)
        witness->receives = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void notice(struct weir_witness *witness, enum weir_symptom symptom)
{
    witness->symptom = MAX(witness->symptom, symptom);
}

static void hear_state(struct weir_witness *witness, const struct weir_state_record *state)
{
    const struct weir_machine *machine = weir_machines[state->machine];
    const struct weir_edge *edge = weir_machine_find(machine, state->from, state->on);
    witness->reach.edges[state->machine] |= UINT64_C(1) << (edge - machine->edges);
}

static void hear_firing(struct weir_witness *witness, const struct weir_fault *fault, uint32_t rank)
{
    const struct weir_fault_row *row = &weir_fault_rows[fault->kind];
    /* A link that is back before the first resend must cost nothing but time. */
    bool brief =
        fault->kind == WEIR_FAULT_LINK_DOWN && fault->time_ns < witness->plan->settings.ack_timeout;
    witness->reach.faults |= UINT64_C(1) << fault->kind;
    witness->may_fail |= row->fatal && !brief;
    witness->may_silence |= row->fatal && !brief && row->once;
    if (fault->kind == WEIR_FAULT_KILL)
        witness->troubled = witness->ranks[rank].killed = true;
}

static void hear_fault(struct weir_witness *witness, const struct weir_record *record,
                       const char *text)
{
    const struct weir_faults *faults = witness->plan->faults;
    if (!faults) /* A schedule has spent from a budget. */
        return;
    for (const struct weir_fault *f = faults->fault; f < faults->fault + faults->count; f++)
        if (strlen(f->text) == record->extra && memcmp(f->text, text, record->extra) == 0)
            hear_firing(witness, f, record->rank);
}

static enum weir_symptom symptom_of(const struct weir_witness *witness, enum weir_status status)
{
    switch (status) {
    case WEIR_ERR_CORRUPTION:
    case WEIR_ERR_PROTOCOL:
        return WEIR_SYMPTOM_CORRUPTION;
    case WEIR_ERR_RNR:
    case WEIR_ERR_CQ_OVERRUN:
        return WEIR_SYMPTOM_ERROR;
    case WEIR_ERR_TIMEOUT:
    case WEIR_ERR_UNREACHABLE:
        /* A call that fails is reported at once, and not found out by waiting. */
        return witness->may_silence || witness->troubled ? WEIR_SYMPTOM_NONE : WEIR_SYMPTOM_ERROR;
    default:
        return witness->may_fail ? WEIR_SYMPTOM_NONE : WEIR_SYMPTOM_ERROR;
    }
}

/* A connect-error is fatal only if it outlasts the handshake's tries. */
static void hear_failure(struct weir_witness *witness, const struct weir_record *record)
{
    if (witness->ranks[record->rank].unconnected &&
        witness->reach.faults >> WEIR_FAULT_CONNECT_ERROR & 1)
        witness->may_fail = witness->may_silence = true;
    notice(witness, symptom_of(witness, record->failure.status));
    witness->troubled = true;
}

static void hear_waiter(struct weir_witness *witness, const struct weir_record *record)
{
    if (!witness->receives || record->park.waiter != WEIR_WAITER_ENTRY)
        return;
    struct receive receive = {record->park.id * witness->plan->ranks + record->rank, record->rank,
                              record->peer};
    if (record->kind == WEIR_KIND_PARK)
        g_hash_table_add(witness->receives, g_memdup2(&receive, sizeof receive));
    else
        g_hash_table_remove(witness->receives, &receive);
}

void weir_witness_hear(void *user, const struct weir_record *record, const void *extra)
{
    struct weir_witness *witness = user;
    switch (record->kind) {
    case WEIR_KIND_STATE:
        hear_state(witness, &record->state);
        break;
    case WEIR_KIND_FAULT:
        hear_fault(witness, record, extra);
        break;
    case WEIR_KIND_FAILURE:
        hear_failure(witness, record);
        break;
    case WEIR_KIND_NIC:
        if (record->nic.call == WEIR_NIC_QP_CONNECT)
            witness->ranks[record->rank].unconnected = record->nic.status != WEIR_OK;
        break;
    case WEIR_KIND_IMBALANCE:
        notice(witness, WEIR_SYMPTOM_LEAK);
        break;
    case WEIR_KIND_CALL:
        witness->ranks[record->rank].left |= record->call.call == WEIR_CALL_FREE;
        break;
    case WEIR_KIND_OOB_RECEIVE:
        witness->ranks[record->rank].bereaved |= record->oob.news == WEIR_OOB_DIED;
        break;
    case WEIR_KIND_PARK:
    case WEIR_KIND_WAKE:
        hear_waiter(witness, record);
        break;
    default:
        break;
    }
}

static gboolean waits_unknowing(void *key, WEIR_UNUSED void *value, void *user)
{
    const struct receive *receive = key;
    const struct weir_witness *witness = user;
    const struct weir_witnessed *rank = &witness->ranks[receive->rank];
    if (rank->killed || rank->left)
        return false;
    return receive->peer < 0 ? witness->troubled
                             : witness->ranks[receive->peer].killed && !rank->bereaved;
}

void weir_witness_end(struct weir_witness *witness)
{
    bool over = true;
    for (uint32_t rank = 0; rank < witness->plan->ranks; rank++)
        over &= witness->ranks[rank].left || witness->ranks[rank].killed;
    if (!over &&
        !(witness->receives && g_hash_table_find(witness->receives, waits_unknowing, witness)))
        notice(witness, WEIR_SYMPTOM_HANG);
    g_clear_pointer(&witness->receives, g_hash_table_unref);
    g_clear_pointer(&witness->ranks, g_free);
}
