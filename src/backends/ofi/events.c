/* Events and sleeping. Reading the event queue costs a system call, and on tcp is what advances a
 * handshake, so it is read on every call while a QP is connecting and once a millisecond otherwise.
 */
#include "backends/ofi/device.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/units.h"

enum {
    CALL_DATA_BYTES = 256, /* The most that either provider lets a caller send. */
    QUEUES = WEIR_LANES + 1
};

static bool read_event(struct weir_ofi *device)
{
    union {
        struct fi_eq_cm_entry entry;
        uint8_t room[sizeof(struct fi_eq_cm_entry) + CALL_DATA_BYTES];
    } in;
    struct fi_eq_err_entry failure = {0};
    uint32_t kind;
    ssize_t length = fi_eq_read(device->eq, &kind, &in, sizeof in, 0);
    if (length == -FI_EAVAIL && fi_eq_readerr(device->eq, &failure, 0) > 0) {
        if (failure.fid->context) /* The listener has none. */
            weir_ofi_qp_hang_up(failure.fid->context, failure.err);
    } else if (length < (ssize_t)sizeof in.entry) {
        return false;
    } else if (kind == FI_CONNREQ) {
        weir_ofi_answer(device, in.entry.info, in.entry.data, length - sizeof in.entry);
        device->library.freeinfo(in.entry.info);
    } else if (kind == FI_CONNECTED) {
        weir_ofi_qp_connected(in.entry.fid->context);
    } else if (kind == FI_SHUTDOWN) {
        weir_ofi_qp_hang_up(in.entry.fid->context, FI_ESHUTDOWN);
    }
    return true;
}

static bool is_unanswered(const struct weir_ofi_qp *qp)
{
    return !qp->trouble && qp->sends.retired < qp->sends.posted;
}

/* A send to a peer that hung up fails when a real device would have run out of retries. */
static void give_up_on_the_silent(struct weir_ofi *device, uint64_t now)
{
    WEIR_LIST_EACH (qp, &device->hung, struct weir_ofi_qp, hung_link) {
        if (!is_unanswered(qp))
            qp->give_up_at = 0;
        else if (!qp->give_up_at)
            qp->give_up_at = now + device->patience_ns;
        else if (now >= qp->give_up_at)
            weir_ofi_qp_fail(qp, WEIR_ERR_UNREACHABLE, qp->detail);
    }
}

static void look(struct weir_ofi *device, uint64_t now)
{
    if (!device->connecting && !weir_ration_allows(&device->looks, now))
        return;
    while (read_event(device))
        ;
    give_up_on_the_silent(device, now);
    if (!device->news.count) /* The transport asks again after each event. */
        weir_ration_spend(&device->looks, now, WEIR_MS);
}

static struct weir_nic_event tell(struct weir_ofi_qp *qp)
{
    if (qp->ready && !qp->ready_told) {
        qp->ready_told = true;
        if (qp->trouble)
            weir_list_append(&qp->device->news, &qp->news_link);
        return (struct weir_nic_event){WEIR_NIC_QP_READY, qp->plan.qp, WEIR_NO_LANE};
    }
    weir_ofi_qp_stop(qp);
    return (struct weir_nic_event){WEIR_NIC_QP_ERROR, qp->plan.qp, WEIR_NO_LANE, qp->trouble,
                                   qp->detail};
}

bool weir_ofi_poll_event(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    for (int lane = 0; lane < WEIR_LANES; lane++)
        if (device->lanes[lane].shared.low) {
            device->lanes[lane].shared.low = false;
            *event = (struct weir_nic_event){WEIR_NIC_SRQ_LOW, WEIR_NO_QP, lane};
            return true;
        }
    if (!device->news.count)
        look(device, now);
    struct weir_ofi_qp *qp = WEIR_LIST_POP(&device->news, struct weir_ofi_qp, news_link);
    if (qp)
        *event = tell(qp);
    return qp;
}

static void list_queues(struct weir_ofi *device, struct fid *queues[QUEUES])
{
    for (int lane = 0; lane < WEIR_LANES; lane++)
        queues[lane] = &device->lanes[lane].cq->fid;
    queues[WEIR_LANES] = &device->eq->fid;
}

static int watch(struct weir_ofi *device, int fd)
{
    struct epoll_event readable = {EPOLLIN};
    return epoll_ctl(device->epoll_fd, EPOLL_CTL_ADD, fd, &readable) < 0 ? -errno : 0;
}

/* One descriptor stands for the provider's three, and for our bell. */
int weir_ofi_waiting_open(struct weir_ofi *device)
{
    if ((device->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (device->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return -errno;
    struct fid *queues[QUEUES];
    list_queues(device, queues);
    int code = watch(device, device->bell_fd);
    for (int i = 0, fd; i < QUEUES && !code; i++)
        if (!(code = fi_control(queues[i], FI_GETWAIT, &fd)))
            code = watch(device, fd);
    return code;
}

/* fi_trywait's promise lapses once the provider does anything, and the last poll comes after it.
 * If that poll stirs something that the transport does not see, the bell cancels the sleep. */
void weir_ofi_ring_bell(struct weir_ofi *device)
{
    if (device->armed)
        eventfd_write(device->bell_fd, 1);
    device->armed = false;
}

int weir_ofi_arm(struct weir_nic *nic)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    weir_ration_lift(&device->looks);
    if (!device->provider->waits)
        return -1;
    WEIR_LIST_EACH (qp, &device->hung, struct weir_ofi_qp, hung_link)
        if (is_unanswered(qp))
            return -1; /* Only the clock will end that wait. */

    if (!device->armed)
        eventfd_read(device->bell_fd, &(eventfd_t){0});
    device->armed = true;
    struct fid *queues[QUEUES];
    list_queues(device, queues);
    return fi_trywait(device->fabric, queues, QUEUES) == FI_SUCCESS ? device->epoll_fd : -1;
}
