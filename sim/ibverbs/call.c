/* The frame around every verbs call: the lock, injected faults, and what becomes of a refusal.
 *
 * Verbs answers misuse with a bare errno. Here the reason goes to stderr and into the trace. */
#include <stdlib.h>
#include <string.h>

#include "ibverbs/ibverbs.h"

int weir_ibv_begin(struct weir_ibv_call *call, struct ibv_context *context, enum weir_verb verb)
{
    call->context = weir_ibv_context_of(context);
    call->node = NULL;
    call->verb = verb;
    call->idle = call->recorded = false;
    int code = call->context->host->inherited ? weir_ibv_context_inherit(call) : 0;
    if (code)
        return code;
    /* A thread that was cancelled in the middle would take the lock with it. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
    call->node = call->context->host->node;
    code = weir_node_enter(call->node, verb);
    if (code)
        return WEIR_IBV_REFUSE(call, code, "an injected fault failed the call");
    if (call->context->closed)
        return WEIR_IBV_REFUSE(call, EBADF, "the context has been closed");
    return 0;
}

static void report(const struct weir_ibv_call *call, int code)
{
    const char *name = weir_words_name(&weir_verb_words, call->verb);
    if (call->node && !call->recorded)
        weir_watch_refusal(call->verb, code, call->why.message);
    weir_ibv_explain(name, code, "%s: %s: %s", name, strerrorname_np(code), call->why.message);
}

int weir_ibv_end(struct weir_ibv_call *call, int code)
{
    if (code)
        report(call, code);
    if (call->node) {
        weir_node_leave(call->node, call->idle);
        pthread_setcancelstate(call->cancel_state, NULL);
    }
    if (code)
        errno = code;
    return code;
}

void *weir_ibv_end_making(struct weir_ibv_call *call, int code, void *object)
{
    if (code)
        free(object);
    weir_ibv_end(call, code);
    return code ? NULL : object;
}

int weir_ibv_end_destroying(struct weir_ibv_call *call, struct weir_ibv_object *object,
                            struct weir_ibv_source *source, void *memory)
{
    weir_ibv_disown(call, object);
    object->release(object);
    weir_ibv_end(call, 0);
    weir_ibv_source_drain(source, call->verb);
    free(memory);
    return 0;
}

void weir_ibv_adopt(struct weir_ibv_call *call, struct weir_ibv_object *object,
                    void (*release)(struct weir_ibv_object *object))
{
    object->release = release;
    weir_list_append(&call->context->objects, &object->link);
}

void weir_ibv_disown(struct weir_ibv_call *call, struct weir_ibv_object *object)
{
    weir_list_remove(&call->context->objects, &object->link);
}
