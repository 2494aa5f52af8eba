/* A QP's packets go where its attributes say, and a device drops without a word those that it
 * cannot place. So the sender alone sees only silence, and the reason is in the other end's facts:
 * it is not ready, points elsewhere, expects another PSN, or has gone. */
#include <arpa/inet.h>

#include "doctor/verbs/causes.h"

static void conclude(struct weir_verdict *verdict, enum weir_cause cause,
                     const struct weir_queue_facts *culprit, const struct weir_queue_facts *other)
{
    verdict->cause = cause;
    weir_blame_queue(verdict, culprit);
    weir_blame_queue(verdict, other);
}

static struct weir_phrase address_phrase(uint16_t lid, const uint8_t *gid)
{
    char text[INET6_ADDRSTRLEN];
    return lid ? weir_phrase("LID %u", lid)
               : weir_phrase("GID %s", inet_ntop(AF_INET6, gid, text, sizeof text));
}

static struct weir_phrase target_phrase(const struct weir_queue_facts *qp)
{
    const struct weir_address_record *address = &qp->about->address;
    return weir_phrase("QP %#x at %s", qp->about->attributes.remote_number,
                       address_phrase(address->remote_lid, address->remote_gid).text);
}

/* `qp` should point at `partner`, which points at it. */
static void explain_wrong_target(struct weir_verdict *verdict, const struct weir_queue_facts *qp,
                                 const struct weir_queue_facts *partner)
{
    const struct weir_address_record *address = &partner->about->address;
    bool right_number = qp->about->attributes.remote_number == partner->about->queue.number;
    conclude(verdict, WEIR_CAUSE_NOT_CONNECTED, qp, partner);
    weir_say(verdict,
             "Rank %u's %s was given the wrong %s: it sends to %s, but the QP that is connected to "
             "it is rank %u's %s at %s.",
             qp->rank, weir_queue_name(qp).text, right_number ? "address" : "QP number",
             target_phrase(qp).text, partner->rank, weir_queue_name(partner).text,
             address_phrase(address->lid, address->gid).text);
    if (right_number && !address->lid)
        weir_say(verdict, " Either rank %u's dgid or rank %u's sgid_index is wrong.", qp->rank,
                 partner->rank);
    weir_cite(verdict, qp->rank, weir_mark_of(qp->ready.seq ? &qp->ready : &qp->attributes),
              "It was connected here.");
}

static void explain_unready(struct weir_verdict *verdict, const struct weir_queue_facts *qp,
                            const struct weir_queue_facts *remote)
{
    conclude(verdict, WEIR_CAUSE_NOT_CONNECTED, remote, qp);
    weir_say(verdict, "Rank %u's %s is connected to rank %u's %s, which %s.", qp->rank,
             weir_queue_name(qp).text, remote->rank, weir_queue_name(remote).text,
             remote->ready.seq ? "reached RTR only after the retries had run out"
                               : weir_phrase("is still in %s, and so drops every packet",
                                             weir_qp_state_name(remote))
                                     .text);
    if (remote->ready.seq)
        weir_cite(verdict, remote->rank, weir_mark_of(&remote->ready), "It reached RTR here.");
    else
        weir_cite(verdict, remote->rank,
                  weir_mark_of(remote->state.seq ? &remote->state : &remote->made),
                  "It has been in %s since here.", weir_qp_state_name(remote));
    weir_cite_refusal(verdict, remote);
}

static void explain_psns(struct weir_verdict *verdict, const struct weir_queue_facts *qp,
                         const struct weir_queue_facts *remote)
{
    uint32_t sent = qp->about->attributes.psn, expected = remote->about->attributes.remote_psn;
    bool behind = (sent - expected) & 0x800000;
    conclude(verdict, WEIR_CAUSE_NOT_CONNECTED, remote, qp);
    weir_say(verdict,
             "Rank %u's %s began at PSN %u (sq_psn), but rank %u's %s expected %u (rq_psn), and so "
             "takes its packets for %s.",
             qp->rank, weir_queue_name(qp).text, sent, remote->rank, weir_queue_name(remote).text,
             expected, behind ? "repeats" : "ones that came too early");
    weir_cite(verdict, remote->rank, weir_mark_of(&remote->attributes),
              "Rank %u's attributes were last set here.", remote->rank);
}

bool weir_explain_mtus(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    uint32_t ours = qp->about->attributes.mtu, theirs = remote ? remote->about->attributes.mtu : 0;
    bool all_short = weir_qp_unretired(qp) <= 1 && qp->post.post_send.length <= MIN(ours, theirs);
    if (!ours || !theirs || ours == theirs || all_short)
        return false;
    conclude(verdict, WEIR_CAUSE_NOT_CONNECTED, qp, remote);
    weir_say(
        verdict,
        "Rank %u's %s has a path MTU of %u, but rank %u's %s has %u, so no message longer than "
        "%u bytes can pass.",
        qp->rank, weir_queue_name(qp).text, ours, remote->rank, weir_queue_name(remote).text,
        theirs, MIN(ours, theirs));
    weir_cite(verdict, remote->rank, weir_mark_of(&remote->attributes),
              "Rank %u's attributes were last set here.", remote->rank);
    return true;
}

static bool is_missing_any(const struct weir_verbs_facts *facts)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        if (facts->processes[rank].fate == WEIR_FATE_MISSING)
            return true;
    return false;
}

static bool explain_misconnection(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    bool datagram = weir_queue_is(qp, WEIR_QUEUE_UD), used = qp->post.seq;
    if (!datagram && used && qp->source && qp->source != remote &&
        (!remote || remote->remote != qp))
        explain_wrong_target(verdict, qp, qp->source);
    else if (remote && (weir_qp_state(remote) < WEIR_VERBS_QP_RTR ||
                        (qp->error.record.seq && remote->ready.t > qp->error.record.t)))
        explain_unready(verdict, qp, remote);
    else if (remote && !datagram && used && remote->remote != qp && remote->attributes.seq)
        explain_wrong_target(verdict, remote, qp);
    else if (remote && !weir_psns_agree(qp, remote))
        explain_psns(verdict, qp, remote);
    return verdict->cause != WEIR_CAUSE_NONE;
}

static void cite_retries(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    if (qp->error.record.seq)
        weir_cite_error(verdict, qp);
    else if (weir_qp_awaits_completion(qp))
        weir_cite(verdict, qp->rank, weir_mark_of(&qp->post), "Rank %u has %s unfinished on %s%s.",
                  qp->rank, weir_count_of(weir_qp_unretired(qp), "post").text,
                  weir_queue_name(qp).text,
                  weir_queue_is(qp, WEIR_QUEUE_RC) && !qp->about->attributes.timeout
                      ? ", whose timeout of 0 means that it waits for ever"
                      : "");
    if (qp->remote && qp->remote->discard.record.t >= qp->post.t)
        weir_cite(verdict, qp->remote->rank, weir_mark_of(&qp->remote->discard.record),
                  "Rank %u's device discarded a packet%s.", qp->remote->rank,
                  weir_reason_of(&qp->remote->discard).text);
}

bool weir_find_misconnection(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                             const struct weir_queue_facts *qp)
{
    if (weir_qp_state(qp) < WEIR_VERBS_QP_RTR ||
        !weir_queue_has_suffered(facts, qp, qp->post.seq ? qp->post.t : qp->state.t) ||
        (!qp->post.seq && !facts->still) || !explain_misconnection(verdict, qp))
        return false;
    cite_retries(verdict, qp);
    return true;
}

void weir_explain_exit(struct weir_verdict *verdict, const struct weir_process_facts *process)
{
    uint32_t rank = process->about->rank;
    weir_blame(verdict, rank);
    if (process->fate == WEIR_FATE_VANISHED)
        weir_say(verdict, "Rank %u died without closing its device", rank);
    else
        weir_say(verdict, "Rank %u exited with status %u", rank, process->about->exit_status);
    weir_cite(verdict, rank, weir_mark_of(&process->last), "This is rank %u's last record.", rank);
}

static void explain_departure(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                              const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    const struct weir_record *end =
        remote->left_t == remote->gone.t ? &remote->gone : &remote->state;
    const char *deed = end == &remote->state                   ? "moved to ERR"
                       : end->queue.change == WEIR_QUEUE_RESET ? "reset"
                                                               : "destroyed";
    conclude(verdict, WEIR_CAUSE_PEER_GONE, remote, qp);
    bool stayed = remote->left_t + WEIR_QUIET_NS < remote->process->left_t;
    if (stayed)
        weir_say(verdict, "Rank %u has %s its %s", remote->rank, deed,
                 weir_queue_name(remote).text);
    else
        weir_explain_exit(verdict, remote->process);
    weir_say(verdict, ", while rank %u's %s was still connected to it.", qp->rank,
             weir_queue_name(qp).text);
    if (remote->left_t != remote->process->left_t)
        weir_cite(verdict, remote->rank, weir_mark_of(end), "Its %s was %s here.",
                  weir_queue_name(remote).text, deed);
    cite_retries(verdict, qp);
    weir_cite(verdict, qp->rank, weir_mark_of(&qp->process->last_call), "Rank %u %s.%s", qp->rank,
              weir_doing_phrase(facts, qp->process).text,
              qp->error.record.seq || qp->cm.seq || weir_qp_awaits_completion(qp)
                  ? ""
                  : " A QP that only receives is never told that its peer has gone.");
    if (qp->error.record.seq || (!stayed && remote->process->fate > WEIR_FATE_FINISHED) ||
        qp->process->fate == WEIR_FATE_FAILED)
        verdict->kind = WEIR_VERDICT_FAILED;
}

/* Someone must leave first, so it matters only if the one left behind was the worse for it. */
static bool is_the_worse(const struct weir_verbs_facts *facts, const struct weir_queue_facts *qp)
{
    const struct weir_process_facts *process = qp->process;
    enum weir_fate peers = qp->remote->process->fate;
    bool failed = process->fate == WEIR_FATE_FAILED, matters = weir_queue_matters(facts, qp);
    if (qp->error.record.seq)
        return process->fate == WEIR_FATE_FINISHED ? qp->flush.seq != 0 : matters;
    if (failed && peers == WEIR_FATE_VANISHED)
        return true;
    if (!matters || facts->over || !weir_qp_can_receive(qp) || weir_queue_is(qp, WEIR_QUEUE_UD))
        return false;
    uint64_t waited_until = peers == WEIR_FATE_FAILED ? qp->left_t : process->file.polled.t;
    return failed ? weir_qp_is_unanswered(qp) || waited_until > qp->remote->left_t + WEIR_WHILE_NS
                  : facts->still;
}

bool weir_find_departure(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                         const struct weir_queue_facts *qp)
{
    if (!weir_qp_is_bereft(facts, qp) || !is_the_worse(facts, qp))
        return false;
    explain_departure(facts, verdict, qp);
    return true;
}

static const struct weir_record *port_down(const struct weir_queue_facts *qp)
{
    const struct weir_record *port = qp ? &qp->process->port : NULL;
    return port && port->seq && port->async.event == WEIR_ASYNC_PORT_ERR ? port : NULL;
}

/* Nothing that was recorded is wrong with the connection. */
static void explain_no_answer(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                              const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    const struct weir_record *port = port_down(qp) ? port_down(qp) : port_down(remote);
    bool stopped = !port && remote && remote->process->about->simulated &&
                   remote->process->fate == WEIR_FATE_ALIVE && weir_qp_can_receive(remote) &&
                   MAX(remote->process->last.t, remote->process->file.polled.t) <= qp->post.t &&
                   !qp->error.record.seq;
    conclude(verdict, stopped ? WEIR_CAUSE_NO_PROGRESS : WEIR_CAUSE_NOT_CONNECTED,
             stopped ? remote : qp, stopped ? qp : remote);
    weir_say(verdict, "Rank %u's %s gets no answer", qp->rank, weir_way_name(qp).text);
    if (stopped)
        weir_say(verdict,
                 ". Rank %u is alive, but its simulated device runs inside it and is silent "
                 "too: is it stopped, as in a debugger?",
                 remote->rank);
    else if (port)
        weir_say(verdict, ": rank %u's port is down.", port->rank);
    else if (!remote)
        weir_say(verdict, " from %s, which is not in the trace. Either that is not its peer's %s.",
                 target_phrase(qp).text,
                 is_missing_any(facts) ? "address, or the reason is in the file that is missing"
                                       : "address, or its peer was not recorded");
    else if (!weir_qp_can_receive(remote))
        weir_say(verdict, ", whose %s is in %s.", weir_queue_name(remote).text,
                 weir_qp_state_name(remote));
    else
        weir_say(verdict,
                 ", though both ends agree and rank %u %s. The packets are lost between them.",
                 remote->rank, weir_doing_phrase(facts, remote->process).text);
    if (port)
        weir_cite(verdict, port->rank, weir_mark_of(port), "The port went down here.");
}

/* Two QPs that name each other's numbers are meant as a pair, whatever their addresses. Every host
 * uses the same numbers, so between hosts the PSNs must be telling too. */
static const struct weir_queue_facts *intended_peer(const struct weir_verbs_facts *facts,
                                                    const struct weir_queue_facts *qp)
{
    const struct weir_attributes_record *ours = &qp->about->attributes;
    WEIR_EACH (struct weir_queue_facts, other, facts->qps) {
        const struct weir_attributes_record *theirs = &other->about->attributes;
        if (other == qp || other->remote || other->about->queue.number != ours->remote_number ||
            theirs->remote_number != qp->about->queue.number)
            continue;
        if (strcmp(other->process->about->host, qp->process->about->host) == 0 ||
            (ours->psn != ours->remote_psn && ours->psn == theirs->remote_psn &&
             theirs->psn == ours->remote_psn))
            return other;
    }
    return NULL;
}

/* Neither end has the other's address, so the reader has not paired them. */
static bool explain_wrong_addresses(const struct weir_verbs_facts *facts,
                                    struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *peer = qp->remote ? NULL : intended_peer(facts, qp);
    if (!peer)
        return false;
    explain_wrong_target(verdict, qp, peer);
    const struct weir_address_record *address = &qp->about->address;
    weir_cite(verdict, peer->rank, weir_mark_of(peer->ready.seq ? &peer->ready : &peer->attributes),
              "Rank %u has the same mistake: it sends to %s, but rank %u's is at %s.", peer->rank,
              target_phrase(peer).text, qp->rank, address_phrase(address->lid, address->gid).text);
    if (peer->discard.record.seq)
        weir_cite(verdict, peer->rank, weir_mark_of(&peer->discard.record),
                  "Rank %u's device discarded a packet%s.", peer->rank,
                  weir_reason_of(&peer->discard).text);
    return true;
}

void weir_explain_silence(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                          const struct weir_queue_facts *qp)
{
    if (!explain_misconnection(verdict, qp) && !weir_explain_mtus(verdict, qp) &&
        !explain_wrong_addresses(facts, verdict, qp))
        explain_no_answer(facts, verdict, qp);
    cite_retries(verdict, qp);
}

/* Only a simulated device shows the silence itself, before its retries have run out. */
bool weir_find_silence(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                       const struct weir_queue_facts *qp)
{
    if (!qp->process->about->simulated || !weir_qp_is_unanswered(qp) ||
        weir_qp_state(qp) != WEIR_VERBS_QP_RTS || !weir_queue_has_suffered(facts, qp, qp->post.t))
        return false;
    bool timed_out = qp->timeout.seq > MAX(qp->sent_made.seq, qp->rnr.seq);
    if (!timed_out && !(qp->remote && weir_process_is_absent(facts, qp->remote->process) &&
                        qp->remote->process->last.t <= qp->post.t))
        return false;
    weir_explain_silence(facts, verdict, qp);
    if (timed_out)
        weir_cite(verdict, qp->rank, weir_mark_of(&qp->timeout), "Its device has timed out %s.",
                  weir_count_of(qp->timeout.mishap.count, "time").text);
    return true;
}
