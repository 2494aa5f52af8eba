/* Finding, opening and closing the device.
 *
 * Post, poll and the newer verbs are inline functions in the program itself. They reach us through
 * the tables of a context, so opening one is mostly filling those in. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ibverbs/ibverbs.h"

static struct {
    struct ibv_device verbs;
    /* A vendor's library reads past the public part, to see whether the device is its own. */
    void *beyond[16];
} weir0 = {{.node_type = IBV_NODE_CA,
            .transport_type = IBV_TRANSPORT_IB,
            .name = WEIR_IBV_DEVICE_NAME,
            .dev_name = WEIR_IBV_NODE_NAME}};

static void find_paths(void)
{
    const char *sysfs = ibv_get_sysfs_path();
    snprintf(weir0.verbs.dev_path, sizeof weir0.verbs.dev_path, "%s/class/infiniband_verbs/%s",
             sysfs, WEIR_IBV_NODE_NAME);
    snprintf(weir0.verbs.ibdev_path, sizeof weir0.verbs.ibdev_path, "%s/class/infiniband/%s", sysfs,
             WEIR_IBV_DEVICE_NAME);
}

WEIR_API struct ibv_device **ibv_get_device_list(int *num_devices)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct ibv_device **list = calloc(2, sizeof(struct ibv_device *));
    bool found = list && weir_port_facts();
    if (found) {
        pthread_once(&once, find_paths);
        list[0] = &weir0.verbs;
    } else if (list) {
        weir_ibv_explain(__func__, 0, "there is no device, because no `weir exec` is serving it");
    }
    if (num_devices)
        *num_devices = found;
    return list;
}

WEIR_API void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

WEIR_API const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

WEIR_API __be64 ibv_get_device_guid(WEIR_UNUSED struct ibv_device *device)
{
    return weir_port_facts()->guid;
}

/* The kernel's number for it, and the kernel has none. */
WEIR_API int ibv_get_device_index(WEIR_UNUSED struct ibv_device *device)
{
    return -1;
}

static void furnish(struct weir_ibv_context *context)
{
    struct verbs_context *verbs = &context->verbs;
    verbs->sz = sizeof *verbs;
    verbs->context = (struct ibv_context){.device = &weir0.verbs,
                                          .num_comp_vectors = WEIR_IBV_VECTORS,
                                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                                          .abi_compat = __VERBS_ABI_IS_EXTENDED};
    weir_ibv_offer_refusals(verbs);
    weir_ibv_offer_queries(verbs);
    weir_ibv_offer_cq(verbs);
    weir_ibv_offer_qp(verbs);
    weir_ibv_offer_posts(verbs);
}

static struct weir_node *clock_node;

static uint64_t now_ns(void)
{
    return weir_node_now_ns(clock_node);
}

/* Gives the context to this process's host. It has a former one if it is from before a fork(). */
static int attach(struct weir_ibv_context *context, struct weir_ibv_host *host)
{
    clock_node = host->node;
    weir_watch_open(&(struct weir_watch_device){.name = WEIR_IBV_DEVICE_NAME,
                                                .simulated = true,
                                                .seat = weir_node_arrival(host->node),
                                                .virtual_time = weir_port_facts()->virtual_time,
                                                .now_ns = now_ns});
    struct weir_ibv_host *former = atomic_exchange(&context->host, host);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, &context->verbs.context, WEIR_VERB_OPEN_DEVICE);
    if (!code)
        code =
            (former ? weir_ibv_mailbox_renew : weir_ibv_mailbox_open)(&context->async, &call.why);
    if (!code && former)
        weir_list_remove(&former->contexts, &context->link);
    if (!code)
        weir_list_append(&host->contexts, &context->link);
    if (weir_ibv_end(&call, code)) {
        context->host = former;
        weir_watch_close();
    }
    return code;
}

WEIR_API struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct weir_ibv_call call = {.verb = WEIR_VERB_OPEN_DEVICE};
    struct weir_ibv_context *context = calloc(1, sizeof *context);
    struct weir_ibv_host *host;
    int code;
    if (device != &weir0.verbs)
        code = WEIR_IBV_REFUSE(&call, ENODEV, "%p did not come from ibv_get_device_list()",
                               (void *)device);
    else
        code = context ? weir_ibv_host_join(&host, &call.why) : WEIR_IBV_NO_MEMORY(&call);
    if (code)
        return weir_ibv_end_making(&call, code, context);
    furnish(context);
    if ((code = attach(context, host))) {
        free(context);
        errno = code;
        return NULL;
    }
    context->verbs.context.async_fd = context->async.fd;
    /* Programs duplicate this to share the context, and should get as far as being refused. */
    context->verbs.context.cmd_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return &context->verbs.context;
}

int weir_ibv_context_inherit(struct weir_ibv_call *call)
{
    struct weir_ibv_context *context = call->context;
    struct weir_ibv_host *host;
    int code;
    pthread_mutex_lock(&context->verbs.context.mutex);
    if (!context->host->inherited)
        code = 0; /* Another thread was first. */
    else if (context->objects.count || context->closed)
        code = WEIR_IBV_REFUSE(call, EPERM,
                               "the context was in use before fork(), and belongs to the parent; "
                               "the child must open the device for itself");
    else if (!(code = weir_ibv_host_join(&host, &call->why)) && (code = attach(context, host)))
        code = WEIR_IBV_REFUSE(call, code, "the child could not open the device");
    pthread_mutex_unlock(&context->verbs.context.mutex);
    return code;
}

/* What the program did not destroy leaves the device now, but stays in memory, and so does the
 * context: a later call on such an object is then refused, and does not crash. */
WEIR_API int ibv_close_device(struct ibv_context *context)
{
    struct weir_ibv_context *own = weir_ibv_context_of(context);
    if (own->host->inherited)
        return 0; /* As on hardware, it lives on in the parent. */
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, context, WEIR_VERB_CLOSE_DEVICE);
    if (code) {
        weir_ibv_end(&call, code);
        return -1;
    }
    bool abandoned = own->objects.count;
    while (own->objects.last) {
        struct weir_ibv_object *object =
            WEIR_OWNER(own->objects.last, struct weir_ibv_object, link);
        weir_ibv_disown(&call, object);
        if (object->release)
            object->release(object);
    }
    weir_list_remove(&own->host->contexts, &own->link);
    weir_ibv_mailbox_close(&own->async);
    close(context->cmd_fd);
    own->closed = true;
    weir_ibv_end(&call, 0);
    weir_watch_close();
    if (!abandoned)
        free(own);
    return 0;
}

/* The device works on virtual addresses, so a fork's copy-on-write cannot mislead it. */
WEIR_API int ibv_fork_init(void)
{
    return 0;
}

WEIR_API enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}

int ibv_dontfork_range(WEIR_UNUSED void *base, WEIR_UNUSED size_t size)
{
    return 0;
}

int ibv_dofork_range(WEIR_UNUSED void *base, WEIR_UNUSED size_t size)
{
    return 0;
}
