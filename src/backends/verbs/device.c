/* Opening a device: survey, choose, open, and learn its limits. Closing accepts a device that is
 * half open, so that failing to open needs no clean-up of its own. */
#include "backends/verbs/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "seam/ring_frame.h"

enum {
    SOFT_ROCE_VENDOR = 0xffffff
};

static void close_device(struct weir_nic *nic)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    for (size_t id = 0; id < verbs->qp_capacity; id++)
        free(verbs->qps[id]);
    for (struct weir_verbs_lane *lane = verbs->lanes; lane < verbs->lanes + WEIR_LANES; lane++) {
        if (lane->srq)
            ibv_destroy_srq(lane->srq);
        if (lane->cq)
            ibv_destroy_cq(lane->cq);
        free(lane->held);
    }
    weir_verbs_forget_events(verbs, WEIR_NO_QP);
    if (verbs->epoll >= 0)
        close(verbs->epoll);
    if (verbs->channel)
        ibv_destroy_comp_channel(verbs->channel);
    if (verbs->pd)
        ibv_dealloc_pd(verbs->pd);
    if (verbs->context)
        ibv_close_device(verbs->context);
    free(verbs->qps);
    free(verbs->regions);
    free(verbs);
}

static const struct weir_nic_ops operations = {
    .region_register = weir_verbs_register,
    .region_deregister = weir_verbs_deregister,
    .cq_size = weir_verbs_cq_size,
    .srq_open = weir_verbs_srq_open,
    .srq_arm = weir_verbs_srq_arm,
    .qp_prepare = weir_verbs_qp_prepare,
    .qp_connect = weir_verbs_qp_connect,
    .qp_close = weir_verbs_qp_close,
    .post_send = weir_verbs_post_send,
    .post_receive = weir_verbs_post_receive,
    .poll = weir_verbs_poll,
    .ring_poll = weir_ring_frame_poll,
    .poll_event = weir_verbs_poll_event,
    .arm = weir_verbs_arm,
    .close = close_device,
};

static struct weir_nic_caps caps_of(const struct weir_device_choice *choice)
{
    const struct ibv_device_attr *limits = &choice->device->attributes;
    struct weir_nic_caps caps = {
        .max_cq = limits->max_cqe,
        .max_queue = limits->max_qp_wr,
        .max_read_depth =
            WEIR_MIN(WEIR_MIN(limits->max_qp_rd_atom, limits->max_qp_init_rd_atom), UINT8_MAX),
        .srq = limits->max_srq >= WEIR_LANES,
        .atomics = limits->atomic_cap != IBV_ATOMIC_NONE,
        .ports = choice->port_count,
        .max_transfer = UINT32_MAX,
    };
    for (size_t i = 0; i < choice->port_count; i++) {
        caps.subnets[i] = weir_port_subnet(&choice->ports[i]);
        caps.max_transfer = WEIR_MIN(caps.max_transfer, choice->ports[i].max_message_bytes);
    }
    return caps;
}

static bool watch(struct weir_verbs *verbs, int fd)
{
    struct epoll_event event = {EPOLLIN};
    return fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) == 0 &&
           epoll_ctl(verbs->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void describe(struct weir_verbs *verbs, const char *name)
{
    for (const struct weir_port *port = verbs->ports; port < verbs->ports + verbs->nic.caps.ports;
         port++)
        weir_note(verbs->recorder,
                  "using %s port %u: gid_index %u (%s), pkey 0x%04x, mtu %u, %u bytes inline", name,
                  port->number, port->gid.index, weir_gid_text(&port->gid).text, port->pkey,
                  weir_mtu_bytes(port->mtu), verbs->nic.caps.max_inline);
    if (verbs->soft_roce && verbs->settings->retry_count == WEIR_RETRY_FOR_EVER)
        weir_warn(verbs->recorder, "Soft-RoCE takes retry_count=7 to mean for ever, so a send to a "
                                   "peer that has gone will never fail");
}

static enum weir_status start(struct weir_verbs *verbs, const struct weir_device_choice *choice,
                              struct weir_error *error)
{
    verbs->nic.caps = caps_of(choice);
    verbs->soft_roce = choice->device->attributes.vendor_id == SOFT_ROCE_VENDOR;
    memcpy(verbs->ports, choice->ports, sizeof verbs->ports);
    bool opened = (verbs->context = weir_survey_open(choice->device)) &&
                  (verbs->pd = ibv_alloc_pd(verbs->context)) &&
                  (verbs->channel = ibv_create_comp_channel(verbs->context)) &&
                  (verbs->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
                  watch(verbs, verbs->channel->fd) && watch(verbs, verbs->context->async_fd);
    if (!opened)
        return WEIR_FAIL(error, WEIR_ERR_DEVICE, "cannot open %s: %s", choice->device->name,
                         strerror(errno));
    enum weir_status status = weir_verbs_probe_inline(verbs, error);
    if (status == WEIR_OK)
        describe(verbs, choice->device->name);
    return status;
}

/* The caller frees the survey, whatever the result. */
static enum weir_status survey_and_choose(const struct weir_settings *settings,
                                          struct weir_survey *survey,
                                          struct weir_device_choice *choice,
                                          struct weir_error *error)
{
    enum weir_status status = weir_survey_take(survey, error);
    return status == WEIR_OK ? weir_device_choose(survey, settings, choice, error) : status;
}

enum weir_status weir_verbs_check(const struct weir_settings *settings, struct weir_error *error)
{
    struct weir_survey survey;
    struct weir_device_choice choice;
    enum weir_status status = survey_and_choose(settings, &survey, &choice, error);
    weir_survey_free(&survey);
    return status;
}

enum weir_status weir_verbs_open(const struct weir_settings *settings,
                                 struct weir_recorder *recorder, struct weir_nic **nic,
                                 struct weir_error *error)
{
    struct weir_verbs *verbs = calloc(1, sizeof *verbs);
    if (!verbs)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    verbs->nic.ops = &operations;
    verbs->settings = settings;
    verbs->recorder = recorder;
    verbs->epoll = -1;
    verbs->free_region = WEIR_NO_REGION;

    struct weir_survey survey;
    struct weir_device_choice choice;
    enum weir_status status = survey_and_choose(settings, &survey, &choice, error);
    if (status == WEIR_OK)
        status = start(verbs, &choice, error);
    weir_survey_free(&survey);
    if (status == WEIR_OK)
        *nic = &verbs->nic;
    else
        close_device(&verbs->nic);
    return status;
}
