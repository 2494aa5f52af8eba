/* Telling people what happened: a line on stderr for a refusal, and each step in the trace. */
#include <stdarg.h>
#include <stdio.h>

#include "ibverbs/explain.h"
#include "rdmacm/cm.h"
#include "watch/watch.h"

#define EVENT(name) [RDMA_CM_EVENT_##name] = "RDMA_CM_EVENT_" #name

const char *rdma_event_str(enum rdma_cm_event_type event)
{
    static const char *const names[] = {
        EVENT(ADDR_RESOLVED),  EVENT(ADDR_ERROR),      EVENT(ROUTE_RESOLVED),
        EVENT(ROUTE_ERROR),    EVENT(CONNECT_REQUEST), EVENT(CONNECT_RESPONSE),
        EVENT(CONNECT_ERROR),  EVENT(UNREACHABLE),     EVENT(REJECTED),
        EVENT(ESTABLISHED),    EVENT(DISCONNECTED),    EVENT(DEVICE_REMOVAL),
        EVENT(MULTICAST_JOIN), EVENT(MULTICAST_ERROR), EVENT(ADDR_CHANGE),
        EVENT(TIMEWAIT_EXIT),
    };
    return (size_t)event < WEIR_LEN(names) ? names[event] : "UNKNOWN EVENT";
}

void weir_cm_explain(const char *format, ...)
{
    char text[sizeof((struct weir_error *)NULL)->message];
    int used = snprintf(text, sizeof text, "%s: ", weir_cm_current_call());
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof text - used, format, arguments);
    va_end(arguments);
    weir_watch_note(true, text);
    /* A kind of line, of which only a few are shown, is one complaint about one call. */
    weir_ibv_explain(weir_cm_current_call(), (int)((uintptr_t)format % UINT8_MAX), "%s", text);
}

int weir_cm_refuse_state(const struct weir_cm_id *id, const char *needs)
{
    static const char *const states[] = {
        [WEIR_ID_IDLE] = "is new",
        [WEIR_ID_BOUND] = "is bound",
        [WEIR_ID_LISTENING] = "is listening",
        [WEIR_ID_RESOLVING] = "has an event waiting to be taken",
        [WEIR_ID_ADDRESSED] = "has an address and no route",
        [WEIR_ID_ROUTED] = "has a route and is not connected",
        [WEIR_ID_CONNECTING] = "is waiting for its peer's response",
        [WEIR_ID_REQUESTED] = "is a request",
        [WEIR_ID_ACCEPTED] = "has been accepted",
        [WEIR_ID_RESPONDED] = "has its peer's response",
        [WEIR_ID_ESTABLISHED] = "is connected",
        [WEIR_ID_LEAVING] = "is disconnecting",
        [WEIR_ID_LEFT] = "has been disconnected by its peer",
        [WEIR_ID_CLOSED] = "is closed",
    };
    return WEIR_CM_REFUSE(EINVAL, "the id %s; %s", states[id->state], needs);
}

static void record(const struct weir_cm_id *id, const char *what, int status, const char *why)
{
    const struct rdma_addr *ends = &id->id.route.addr;
    weir_watch_cm(&(struct weir_watch_cm){what, id->number, id->own.qp_num, id->peer.qp_num,
                                          weir_cm_address_port(&ends->src_addr),
                                          weir_cm_address_port(&ends->dst_addr), status, why});
}

void weir_cm_record_call(const struct weir_cm_id *id, const char *call)
{
    record(id, call, 0, NULL);
}

/* Trying until a server is up is common and no mistake, so only an address off the fabric gets a
 * line. Other failures are explained in the trace. */
void weir_cm_record_event(const struct rdma_cm_event *event, const char *why)
{
    const struct weir_cm_id *id = weir_cm_id_of(event->id);
    record(id, rdma_event_str(event->event), event->status, why);
    if (event->event == RDMA_CM_EVENT_ADDR_ERROR && why)
        weir_cm_explain("%s does not resolve: %s",
                        weir_cm_address_text(&id->id.route.addr.dst_addr).text, why);
}
