/* Which QP is at the far end? A QP names it by address and number. Every host counts its QPs from
 * the same small number, so the address must fit; and a host uses its numbers again, so among QPs
 * that name each other we prefer those whose PSNs agree, and then those connected at about one
 * time.
 *
 * A QP that nothing names back is still given the one that it sends to, since a mistake in setting
 * up is just what a reader wants to see. */
#include <arpa/inet.h>
#include <string.h>

#include "base/units.h"
#include "trace/census.h"

enum {
    GIVEN_REMOTE_NUMBER = 1 << 20, /* IBV_QP_DEST_QPN */
    MOST_ROUNDS = 64,
};

/* Two hosts' calendars are trusted to agree this well. */
#define DOUBT_NS (2 * WEIR_SECOND)

struct pairing {
    struct weir_trace *trace;
    GHashTable *hosts;  /* The name of the host that has an address, by that address's text. */
    GHashTable *placed; /* The hosts that have any. */
};

static bool has_gid(const uint8_t gid[16])
{
    static const uint8_t none[16];
    return memcmp(gid, none, sizeof none) != 0;
}

static char *gid_text(const uint8_t gid[16])
{
    char text[INET6_ADDRSTRLEN];
    return g_strconcat("GID ", inet_ntop(AF_INET6, gid, text, sizeof text), NULL);
}

static char *lid_text(uint16_t lid)
{
    return g_strdup_printf("LID %u", lid);
}

static char *destination_of(const struct weir_address_record *address)
{
    return has_gid(address->remote_gid) ? gid_text(address->remote_gid)
                                        : lid_text(address->remote_lid);
}

static bool is_connected(const struct weir_queue_life *qp)
{
    return qp->is.attributes.given & GIVEN_REMOTE_NUMBER;
}

/* A QP that was never connected has no address, so that of its host must do. */
static bool may_reach(const struct pairing *pairing, const struct weir_queue_life *from,
                      const struct weir_queue_life *to)
{
    const struct weir_address_record *aim = &from->is.address, *there = &to->is.address;
    if (there->lid || has_gid(there->gid))
        return (aim->remote_lid && aim->remote_lid == there->lid) ||
               (has_gid(aim->remote_gid) &&
                memcmp(aim->remote_gid, there->gid, sizeof there->gid) == 0);
    g_autofree char *destination = destination_of(aim);
    const char *owner = g_hash_table_lookup(pairing->hosts, destination),
               *host = to->census->process.host;
    return owner ? owner == host : !g_hash_table_contains(pairing->placed, host);
}

static bool ended_before(const struct weir_queue_life *a, const struct weir_queue_life *b)
{
    uint64_t doubt = a->census->process.host == b->census->process.host ? 0 : DOUBT_NS;
    return a->ended != UINT64_MAX &&
           weir_census_time(a->census, a->ended) + doubt < weir_census_time(b->census, b->created);
}

static int psns_agreed(const struct weir_queue_life *a, const struct weir_queue_life *b)
{
    return (a->is.attributes.psn == b->is.attributes.remote_psn) +
           (b->is.attributes.psn == a->is.attributes.remote_psn);
}

static uint64_t time_between(const struct weir_queue_life *a, const struct weir_queue_life *b)
{
    uint64_t one = weir_census_time(a->census, MAX(a->created, a->connected));
    uint64_t other = weir_census_time(b->census, MAX(b->created, b->connected));
    return MAX(one, other) - MIN(one, other);
}

static bool is_better(const struct weir_queue_life *qp, const struct weir_queue_life *one,
                      const struct weir_queue_life *best)
{
    if (!best)
        return true;
    if (!one->is.remote != !best->is.remote)
        return !one->is.remote;
    if (psns_agreed(qp, one) != psns_agreed(qp, best))
        return psns_agreed(qp, one) > psns_agreed(qp, best);
    return time_between(qp, one) < time_between(qp, best);
}

static bool names_back(const struct pairing *pairing, const struct weir_queue_life *qp,
                       const struct weir_queue_life *other)
{
    return is_connected(other) && other->is.attributes.remote_number == qp->is.queue.number &&
           !other->is.remote && may_reach(pairing, other, qp);
}

static GPtrArray *numbered(const struct weir_trace *trace, uint32_t number)
{
    return g_hash_table_lookup(trace->qps_by_number, GUINT_TO_POINTER(number));
}

static struct weir_queue_life *choose(const struct pairing *pairing,
                                      const struct weir_queue_life *qp, bool mutual)
{
    GPtrArray *candidates = numbered(pairing->trace, qp->is.attributes.remote_number);
    struct weir_queue_life *best = NULL;
    for (guint i = 0; candidates && i < candidates->len; i++) {
        struct weir_queue_life *one = candidates->pdata[i];
        bool apart = ended_before(one, qp) || ended_before(qp, one);
        bool far = one->census->process.host != qp->census->process.host;
        if (apart && !(mutual && far && psns_agreed(qp, one) == 2))
            continue;
        if ((!mutual || names_back(pairing, qp, one)) && is_better(qp, one, best) &&
            may_reach(pairing, qp, one))
            best = one;
    }
    return best;
}

static bool pair_mutually(const struct pairing *pairing)
{
    bool any = false;
    for (guint i = 0; i < pairing->trace->queues->len; i++) {
        struct weir_queue_life *qp = pairing->trace->queues->pdata[i];
        struct weir_queue_life *other =
            is_connected(qp) && !qp->is.remote ? choose(pairing, qp, true) : NULL;
        if (other && choose(pairing, other, true) == qp) {
            qp->is.remote = &other->is;
            other->is.remote = &qp->is;
            any = true;
        }
    }
    return any;
}

static void pair_the_rest(const struct pairing *pairing)
{
    struct weir_trace *trace = pairing->trace;
    bool warned = trace->packed_ranks;
    for (guint i = 0; i < trace->queues->len; i++) {
        struct weir_queue_life *qp = trace->queues->pdata[i];
        if (!is_connected(qp) || qp->is.remote)
            continue;
        qp->is.remote = (struct weir_traced_queue *)choose(pairing, qp, false);
        g_autofree char *destination = destination_of(&qp->is.address);
        if (qp->is.remote || warned || qp->census->process.simulated ||
            g_hash_table_contains(pairing->hosts, destination))
            continue;
        weir_trace_complain(trace,
                            "rank %u is connected to %s, and there is no file from that host",
                            qp->is.rank, destination);
        warned = true;
    }
}

static int compare_queues(gconstpointer left, gconstpointer right)
{
    const struct weir_traced_queue *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->queue.id > b->queue.id) - (a->queue.id < b->queue.id);
}

static void list_queues(struct weir_trace *trace)
{
    trace->queues = g_ptr_array_new();
    for (guint i = 0; i < trace->sources->len; i++) {
        const struct weir_census *census = weir_trace_source(trace, i)->census;
        GHashTableIter queues;
        g_hash_table_iter_init(&queues, census->queues);
        for (gpointer life; g_hash_table_iter_next(&queues, NULL, &life);) {
            ((struct weir_traced_queue *)life)->rank = census->process.rank;
            g_ptr_array_add(trace->queues, life);
        }
    }
    g_ptr_array_sort(trace->queues, compare_queues);
}

static void index_qp(const struct pairing *pairing, struct weir_queue_life *qp)
{
    GPtrArray *same = numbered(pairing->trace, qp->is.queue.number);
    if (!same)
        g_hash_table_insert(pairing->trace->qps_by_number, GUINT_TO_POINTER(qp->is.queue.number),
                            same = g_ptr_array_new());
    g_ptr_array_add(same, qp);
    char *host = (char *)qp->census->process.host;
    if (qp->is.address.lid)
        g_hash_table_insert(pairing->hosts, lid_text(qp->is.address.lid), host);
    if (has_gid(qp->is.address.gid))
        g_hash_table_insert(pairing->hosts, gid_text(qp->is.address.gid), host);
    if (qp->is.address.lid || has_gid(qp->is.address.gid))
        g_hash_table_add(pairing->placed, host);
}

void weir_pair_queues(struct weir_trace *trace)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    const struct pairing pairing = {trace, hosts, placed};
    trace->qps_by_number =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    list_queues(trace);
    for (guint i = 0; i < trace->queues->len; i++) {
        struct weir_queue_life *life = trace->queues->pdata[i];
        if (life->is.queue.type >= WEIR_QUEUE_RC)
            index_qp(&pairing, life);
    }
    for (int round = 0; round < MOST_ROUNDS && pair_mutually(&pairing);)
        round++;
    pair_the_rest(&pairing);
}

const struct weir_traced_queue *weir_datagram_qp(const struct weir_trace *trace, uint32_t number,
                                                 uint64_t t)
{
    GPtrArray *candidates = numbered(trace, number);
    const struct weir_queue_life *found[2] = {NULL}; /* Gone by then, or not. */
    unsigned count[2] = {0};
    for (guint i = 0; candidates && i < candidates->len; i++) {
        const struct weir_queue_life *qp = candidates->pdata[i];
        if (qp->is.queue.type != WEIR_QUEUE_UD || weir_census_time(qp->census, qp->created) > t)
            continue;
        bool there = qp->ended == UINT64_MAX || weir_census_time(qp->census, qp->ended) >= t;
        found[there] = qp;
        count[there]++;
    }
    size_t which = count[1] > 0;
    return count[which] == 1 ? &found[which]->is : NULL;
}
