/* What a process has once: the lock, the open device and its default protection domain.
 *
 * A forked child must not keep its parent's sockets open, or the parent's peers would never see it
 * die. So the child starts afresh, and the ids that it inherited are good only to be destroyed. */
#include <stdlib.h>

#include "base/posix.h"
#include "rdmacm/cm.h"

#define PATIENCE_NS (5 * WEIR_SECOND)

struct weir_cm_process weir_cm;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t acknowledged = PTHREAD_COND_INITIALIZER;
static _Thread_local const char *current_call;
static _Thread_local int cancel_state;

/* Programs cancel their event threads, and a thread must not die with the lock. */
void weir_cm_enter(const char *call)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    current_call = call;
}

int weir_cm_leave(int result)
{
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    return result;
}

const char *weir_cm_current_call(void)
{
    return current_call;
}

static void before_fork(void)
{
    weir_cm_enter("fork");
}

static void in_parent(void)
{
    weir_cm_leave(0);
}

static void in_child(void)
{
    WEIR_LIST_EACH (id, &weir_cm.ids, struct weir_cm_id, link) {
        weir_cm_alarm_cancel(id);
        id->state = WEIR_ID_CLOSED;
        id->inherited = true;
        id->line = NULL;
        id->binding = 0;
    }
    weir_cm_mail_forget();
    weir_cm_ports_forget();
    weir_cm.verbs = NULL;
    weir_cm.pd = NULL;
    acknowledged = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    weir_cm_leave(0);
}

/* After the device's own handlers, so that a fork takes the two locks in the usual order. */
static void watch_for_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static struct ibv_context *open_device(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    errno = ENODEV;
    struct ibv_context *verbs = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
    int code = errno;
    if (devices)
        ibv_free_device_list(devices);
    errno = code;
    return verbs;
}

int weir_cm_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (weir_cm.verbs)
        return 0;
    struct ibv_context *verbs = open_device();
    if (!verbs)
        return -1;
    struct ibv_device_attr limits;
    int code = ibv_query_device(verbs, &limits);
    if (code) {
        ibv_close_device(verbs);
        return rdma_seterrno(code);
    }
    weir_cm.verbs = verbs;
    weir_cm.max_responder_resources = limits.max_qp_rd_atom;
    weir_cm.max_initiator_depth = limits.max_qp_init_rd_atom;
    pthread_once(&once, watch_for_forks);
    return 0;
}

int weir_cm_attach(struct weir_cm_id *id)
{
    if (id->id.verbs)
        return 0;
    if (weir_cm_open() || (!weir_cm.pd && !(weir_cm.pd = ibv_alloc_pd(weir_cm.verbs))))
        return -1;
    const struct weir_port_facts *port = weir_port_facts();
    id->id.verbs = weir_cm.verbs;
    id->id.pd = weir_cm.pd;
    id->id.port_num = WEIR_MODEL_PORT;
    id->id.route.addr.addr.ibaddr = (struct rdma_ib_addr){port->gid, port->gid, 0xffff};
    return 0;
}

/* Another thread may be about to acknowledge, so only a long wait is worth a word. */
void weir_cm_await_acknowledgements(struct weir_cm_id *id)
{
    struct timespec deadline = weir_timespec_in(PATIENCE_NS);
    int late = 0;
    while (id->unacknowledged && !late)
        late = pthread_cond_timedwait(&acknowledged, &lock, &deadline);
    if (id->unacknowledged)
        weir_cm_explain("waits for rdma_ack_cm_event() on %u of the id's events",
                        id->unacknowledged);
    while (id->unacknowledged)
        pthread_cond_wait(&acknowledged, &lock);
}

void weir_cm_acknowledged(struct weir_cm_id *id)
{
    id->unacknowledged--;
    pthread_cond_broadcast(&acknowledged);
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
    weir_cm_enter(__func__);
    struct ibv_context **list = weir_cm_open() ? NULL : calloc(2, sizeof(struct ibv_context *));
    if (list)
        list[0] = weir_cm.verbs;
    if (num_devices)
        *num_devices = list ? 1 : 0;
    weir_cm_leave(0);
    return list;
}

void rdma_free_devices(struct ibv_context **list)
{
    free(list);
}
