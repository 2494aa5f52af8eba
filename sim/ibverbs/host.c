/* The process as the model's host. All its contexts share one node, and the model's news comes in
 * here: each piece goes to the watch, to stderr if it looks like a mistake, and to the program. */
#include <stdlib.h>

#include "base/units.h"
#include "ibverbs/ibverbs.h"

static pthread_mutex_t joining = PTHREAD_MUTEX_INITIALIZER;
static struct weir_ibv_host *own_host;

static void explain_note(const struct weir_model_note *note)
{
    if (note->kind == WEIR_MODEL_NOTE_RNR_RECEIVED)
        weir_ibv_explain("rnr", 0,
                         "QP %#x: RNR: its peer has no receive posted, and asks it to wait %s",
                         note->qp_num, weir_time_text(note->wait_ns).text);
    /* A late answer is harmless, and follows every retry and every hasty teardown. */
    if (note->kind == WEIR_MODEL_NOTE_DROPPED && note->packet && note->why &&
        !(weir_model_opcode_traits(note->packet->opcode) & WEIR_MODEL_IS_RESPONSE) &&
        weir_model_opcode_traits(note->packet->opcode) & WEIR_MODEL_IS_FIRST)
        weir_ibv_explain("dropped", 0, "QP %#x: dropped a %s from QP %#x: %s", note->qp_num,
                         weir_model_opcode_name(note->packet->opcode), note->packet->src_qp,
                         note->why);
}

static void on_note(WEIR_UNUSED void *host, const struct weir_model_note *note)
{
    struct weir_ibv_source *source = note->qp_cookie;
    weir_watch_device_note(source ? source->watched.qp : NULL, note);
    explain_note(note);
}

static void on_port_event(struct weir_ibv_host *host, const struct weir_model_event *event)
{
    host->port_down = event->type == IBV_EVENT_PORT_ERR;
    weir_watch_device_event(event->type, (struct weir_watch_subject){0}, event->why);
    WEIR_LIST_EACH (context, &host->contexts, struct weir_ibv_context, link)
        weir_ibv_mailbox_post(&context->async, NULL, event->type);
}

static void on_event(void *host, const struct weir_model_event *event)
{
    struct weir_ibv_source *source = event->cookie;
    if (!source) {
        on_port_event(host, event);
        return;
    }
    weir_watch_device_event(event->type, source->watched, event->why);
    const char *name = ibv_event_type_str(event->type);
    if (event->type == IBV_EVENT_CQ_ERR)
        weir_ibv_explain(name, 0, "%s: %s", name, event->why);
    else if (event->type <= IBV_EVENT_QP_ACCESS_ERR)
        weir_ibv_explain(name, 0, "QP %#x: %s: %s", source->event.element.qp->qp_num, name,
                         event->why);
    weir_ibv_mailbox_post(&source->context->async, source, event->type);
}

static void on_completion(WEIR_UNUSED void *host, void *cookie, const struct ibv_wc *wc,
                          const char *why)
{
    struct weir_ibv_source *source = cookie;
    weir_watch_device_completed(source->watched.cq, wc, why);
    /* A flush follows an error that has been explained, or a move to ERR that was asked for. */
    if (wc->status != IBV_WC_SUCCESS && wc->status != IBV_WC_WR_FLUSH_ERR)
        weir_ibv_explain("completion", wc->status, "QP %#x: wr_id %#llx: %s: %s", wc->qp_num,
                         (unsigned long long)wc->wr_id, ibv_wc_status_str(wc->status), why);
}

static void on_notify(WEIR_UNUSED void *host, void *cookie)
{
    struct weir_ibv_source *source = cookie;
    struct ibv_comp_channel *channel = source->event.element.cq->channel;
    if (channel)
        weir_ibv_mailbox_post(&WEIR_IBV(channel, channel)->mailbox, source, 0);
}

static const struct weir_model_hooks hooks = {
    .read = weir_ibv_dma_read,
    .write = weir_ibv_dma_write,
    .compare_swap = weir_ibv_dma_compare_swap,
    .observe = on_note,
    .event = on_event,
    .completed = on_completion,
    .notify = on_notify,
};

/* The child has a copy of the model but not its seat, and must never step it. */
static void after_fork(void)
{
    pthread_mutex_init(&joining, NULL);
    if (own_host)
        own_host->inherited = true;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static int join(struct weir_error *error)
{
    struct weir_ibv_host *host = calloc(1, sizeof *host);
    if (!host) {
        weir_error_set(error, WEIR_ERR_NO_MEMORY, "the process is out of memory");
        return ENOMEM;
    }
    int code = weir_node_join(&hooks, host, &host->node, error);
    if (code) {
        free(host);
        return code;
    }
    host->parent = own_host;
    own_host = host;
    return 0;
}

int weir_ibv_host_join(struct weir_ibv_host **host, struct weir_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&joining);
    int code = own_host && !own_host->inherited ? 0 : join(error);
    *host = own_host;
    pthread_mutex_unlock(&joining);
    return code;
}
