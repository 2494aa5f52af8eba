/* Connecting. A QP's address is where its device listens, and a ticket: the QP's number and a
 * random token. The initiator calls and presents both ends' tickets. The responder has been told of
 * the initiator by then, so it accepts only the one caller that it expects. */
#include "backends/ofi/device.h"

#include <rdma/fi_cm.h>

#include "base/bytes.h"

enum {
    NAME_BYTES = 8 /* The address opens with the provider's name, padded with zeroes. */
};

struct call {
    struct weir_ofi_ticket responder, initiator;
};

/* All but the family and the port. */
static void *host_of(union weir_socket_address *at, size_t *length)
{
    bool v4 = at->any.sa_family == AF_INET;
    *length = v4 ? sizeof at->v4.sin_addr : sizeof at->v6.sin6_addr;
    return v4 ? (void *)&at->v4.sin_addr : &at->v6.sin6_addr;
}

_Static_assert(NAME_BYTES + 4 + sizeof(struct weir_ofi_ticket) + sizeof(struct in6_addr) <=
                   WEIR_ADDRESS_BYTES,
               "an address must fit");

void weir_ofi_address_write(const struct weir_ofi_qp *qp, struct weir_qp_address *address)
{
    union weir_socket_address listener = qp->device->listening_at;
    size_t length;
    const void *host = host_of(&listener, &length);
    *address = (struct weir_qp_address){0};
    snprintf((char *)address->bytes, NAME_BYTES, "%s", qp->device->provider->name);
    uint8_t *at = address->bytes + NAME_BYTES;
    weir_put(&at, listener.any.sa_family, 2);
    weir_put(&at, ntohs(listener.v4.sin_port), 2);
    memcpy(at, &qp->ticket, sizeof qp->ticket);
    memcpy(at + sizeof qp->ticket, host, length);
}

static enum weir_status read_address(struct weir_ofi_qp *qp, const struct weir_qp_address *address,
                                     union weir_socket_address *peer, struct weir_error *error)
{
    const char *provider = qp->device->provider->name;
    const uint8_t *at = address->bytes + NAME_BYTES;
    *peer = qp->device->listening_at; /* For the family, and the scope of a link-local address. */
    if (strncmp((const char *)address->bytes, provider, NAME_BYTES) != 0 ||
        weir_take(&at, 2) != peer->any.sa_family)
        return WEIR_FAIL(
            error, WEIR_ERR_MISMATCH,
            "rank %d's address is not of libfabric's %s provider over IPv%d, as ours is",
            qp->plan.peer, provider, peer->any.sa_family == AF_INET ? 4 : 6);
    peer->v4.sin_port = htons(weir_take(&at, 2));
    memcpy(&qp->peer_ticket, at, sizeof qp->peer_ticket);
    size_t length;
    void *host = host_of(peer, &length);
    memcpy(host, at + sizeof qp->peer_ticket, length);
    return WEIR_OK;
}

static int open_endpoint(struct weir_ofi_qp *qp, struct fi_info *info)
{
    struct weir_ofi *device = qp->device;
    int code;
    if ((code = fi_endpoint(device->domain, info, &qp->endpoint, qp)) ||
        (code = fi_ep_bind(qp->endpoint, &device->eq->fid, 0)) ||
        (code = fi_ep_bind(qp->endpoint, &device->lanes[qp->plan.lane].cq->fid,
                           FI_TRANSMIT | FI_RECV)) ||
        (code = fi_enable(qp->endpoint)))
        return code;
    weir_ofi_issue(qp); /* The receives that were waiting for an endpoint. */
    return 0;
}

static void call(struct weir_ofi_qp *qp, const union weir_socket_address *peer)
{
    struct call tickets = {qp->peer_ticket, qp->ticket};
    int code = open_endpoint(qp, qp->device->info);
    if (code)
        weir_ofi_qp_fail(qp, WEIR_ERR_DEVICE, -code);
    else if ((code = fi_connect(qp->endpoint, peer, &tickets, sizeof tickets)))
        weir_ofi_qp_fail(qp, WEIR_ERR_UNREACHABLE, -code);
}

enum weir_status weir_ofi_qp_connect(struct weir_nic *nic, uint32_t number,
                                     const struct weir_qp_address *remote, struct weir_error *error)
{
    struct weir_ofi_qp *qp = weir_ofi_qp_find(weir_ofi_of(nic), number);
    if (!qp || qp->life->state.is != WEIR_QP_INIT)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "QP %u is not waiting to connect", number);
    union weir_socket_address peer;
    enum weir_status status = read_address(qp, remote, &peer, error);
    if (status)
        return status;
    weir_qp_life_paired(
        qp->life, &(struct weir_qp_record){.number = number, .remote_number = qp->peer_ticket.qp});
    weir_qp_life_step(qp->life, WEIR_QP_ON_PEER_ADDRESS);
    qp->device->connecting++;
    if (qp->plan.initiator)
        call(qp, &peer);
    return WEIR_OK;
}

static struct weir_ofi_qp *find_expecting(struct weir_ofi *device, const void *data, size_t length)
{
    struct call tickets;
    if (length < sizeof tickets)
        return NULL;
    memcpy(&tickets, data, sizeof tickets);
    struct weir_ofi_qp *qp = weir_ofi_qp_find(device, tickets.responder.qp);
    bool expecting = qp && !qp->plan.initiator && qp->life->state.is == WEIR_QP_RTR &&
                     !qp->endpoint && !qp->trouble;
    if (!expecting)
        return NULL;
    struct call expected = {qp->ticket, qp->peer_ticket};
    return weir_secrets_equal(&tickets, &expected, sizeof tickets) ? qp : NULL;
}

void weir_ofi_answer(struct weir_ofi *device, struct fi_info *caller, const void *data,
                     size_t length)
{
    struct weir_ofi_qp *qp = find_expecting(device, data, length);
    int code;
    if (qp && ((code = open_endpoint(qp, caller)) || (code = fi_accept(qp->endpoint, NULL, 0))))
        weir_ofi_qp_fail(qp, WEIR_ERR_DEVICE, -code);
    if (!qp || !qp->endpoint) /* An endpoint takes the request over, and ends it when closed. */
        fi_reject(device->listener, caller->handle, NULL, 0);
    if (!qp && !device->refusal_told) {
        device->refusal_told = true;
        weir_note(device->recorder, "refused a libfabric connection that no QP was expecting");
    }
}
