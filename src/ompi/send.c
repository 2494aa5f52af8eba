/* Messages. A BTL's tags are Weir's, and a descriptor is one active message.
 *
 * Weir copies a message once, as it posts it. So contiguous data is not copied here: the descriptor
 * holds only the PML's header, which goes as the message's prefix. */
#include "ompi/btl.h"

enum {
    /* ob1's longest header, with a registration handle after it. */
    LEAST_EAGER_LIMIT = 128
};

struct descriptor {
    mca_btl_base_descriptor_t base;
    mca_btl_base_segment_t segments[2]; /* `bytes`, and then perhaps the program's own buffer. */
    struct mca_btl_base_endpoint_t *endpoint;
    max_align_t bytes[];
};

static void on_message(WEIR_BTL_UNUSED struct weir_context *context, void *user,
                       WEIR_BTL_UNUSED int peer, const void *data, size_t length)
{
    const mca_btl_active_message_callback_t *receiver = user;
    mca_btl_base_segment_t segment = {{.pval = (void *)data}, length};
    mca_btl_base_descriptor_t descriptor = {.des_segments = &segment, .des_segment_count = 1};
    if (!weir_btl.closing)
        receiver->cbfunc(&weir_btl.module, receiver - mca_btl_base_active_message_trigger,
                         &descriptor, receiver->cbdata);
}

/* Open MPI has put the callback in its own table already. */
static int register_tag(WEIR_BTL_UNUSED mca_btl_base_module_t *module, mca_btl_base_tag_t tag,
                        mca_btl_base_module_recv_cb_fn_t callback, WEIR_BTL_UNUSED void *data)
{
    return weir_btl_result(weir_am_register(weir_btl.context, tag, callback ? on_message : NULL,
                                            &mca_btl_base_active_message_trigger[tag]));
}

static mca_btl_base_descriptor_t *allocate(mca_btl_base_module_t *module,
                                           WEIR_BTL_UNUSED struct mca_btl_base_endpoint_t *endpoint,
                                           WEIR_BTL_UNUSED uint8_t order, size_t size,
                                           uint32_t flags)
{
    struct descriptor *descriptor =
        size <= module->btl_max_send_size ? weir_btl_take(sizeof *descriptor + size) : NULL;
    if (!descriptor)
        return NULL;
    *descriptor = (struct descriptor){
        .base = {.des_segments = descriptor->segments,
                 .des_segment_count = 1,
                 .des_flags = flags,
                 .order = MCA_BTL_NO_ORDER},
        .segments = {{{.pval = descriptor->bytes}, size}},
    };
    return &descriptor->base;
}

static int release(WEIR_BTL_UNUSED mca_btl_base_module_t *module,
                   mca_btl_base_descriptor_t *descriptor)
{
    weir_btl_give(descriptor);
    return OPAL_SUCCESS;
}

/* Makes room for a header of `reserve` bytes, and takes up to `*size` bytes from the convertor. */
static mca_btl_base_descriptor_t *prepare(mca_btl_base_module_t *module,
                                          struct mca_btl_base_endpoint_t *endpoint,
                                          opal_convertor_t *convertor, uint8_t order,
                                          size_t reserve, size_t *size, uint32_t flags)
{
    bool in_place = !opal_convertor_need_buffers(convertor);
    if (*size > module->btl_max_send_size - reserve)
        *size = module->btl_max_send_size - reserve;
    mca_btl_base_descriptor_t *descriptor =
        allocate(module, endpoint, order, reserve + (in_place ? 0 : *size), flags);
    if (!descriptor)
        return NULL;
    mca_btl_base_segment_t *segments = descriptor->des_segments;
    /* Given nowhere to pack to, the convertor says where the data is. */
    struct iovec data = {in_place ? NULL : (char *)segments[0].seg_addr.pval + reserve, *size};
    if (opal_convertor_pack(convertor, &data, &(uint32_t){1}, size) < 0) {
        release(module, descriptor);
        return NULL;
    }
    if (in_place)
        segments[descriptor->des_segment_count++] =
            (mca_btl_base_segment_t){{.pval = data.iov_base}, *size};
    else
        segments[0].seg_len = reserve + *size;
    return descriptor;
}

/* ob1 gives priority to all that it matches, and to control. The rest is the bulk of long messages.
 */
static enum weir_lane lane_for(uint32_t flags, size_t length)
{
    return flags & MCA_BTL_DES_FLAGS_PRIORITY && length <= weir_btl.module.btl_eager_limit
               ? WEIR_LANE_HIGH
               : WEIR_LANE_LOW;
}

static void on_sent(WEIR_BTL_UNUSED struct weir_context *context, void *user,
                    enum weir_status status)
{
    struct descriptor *descriptor = user;
    mca_btl_base_descriptor_t *base = &descriptor->base;
    bool ours =
        base->des_flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP; /* Else the callback may free it. */
    int code = weir_btl_result(status);
    if (base->des_cbfunc && !weir_btl.closing)
        base->des_cbfunc(&weir_btl.module, descriptor->endpoint, base, code);
    if (ours)
        release(&weir_btl.module, base);
}

/* Never gives 1, "complete already", so the descriptor's callback always runs. */
static int send_descriptor(WEIR_BTL_UNUSED mca_btl_base_module_t *module,
                           struct mca_btl_base_endpoint_t *endpoint,
                           mca_btl_base_descriptor_t *base, mca_btl_base_tag_t tag)
{
    struct descriptor *descriptor = (struct descriptor *)base;
    const mca_btl_base_segment_t *head = &descriptor->segments[0], *rest = &descriptor->segments[1];
    descriptor->endpoint = endpoint;
    return weir_btl_result(
        weir_am_send(weir_btl.context,
                     WEIR_ARGS(weir_am, .peer = endpoint->rank, .tag = tag,
                               .lane = lane_for(base->des_flags, head->seg_len + rest->seg_len),
                               .prefix = head->seg_addr.pval, .prefix_length = head->seg_len,
                               .data = rest->seg_addr.pval, .length = rest->seg_len,
                               .done = on_sent, .user = descriptor),
                     NULL));
}

/* Sends at once or not at all. In that case the caller may want a descriptor to fill instead. */
static int send_now(mca_btl_base_module_t *module, struct mca_btl_base_endpoint_t *endpoint,
                    opal_convertor_t *convertor, void *header, size_t header_size, size_t size,
                    uint8_t order, uint32_t flags, mca_btl_base_tag_t tag,
                    mca_btl_base_descriptor_t **instead)
{
    enum weir_status status = WEIR_AGAIN;
    if (!size || !opal_convertor_need_buffers(convertor)) {
        void *data = NULL;
        if (size)
            opal_convertor_get_current_pointer(convertor, &data);
        status = weir_am_send(weir_btl.context,
                              WEIR_ARGS(weir_am, .peer = endpoint->rank, .tag = tag,
                                        .lane = lane_for(flags, header_size + size),
                                        .flags = WEIR_AM_NOW, .prefix = header,
                                        .prefix_length = header_size, .data = data, .length = size),
                              NULL);
    }
    if (instead)
        *instead = status == WEIR_AGAIN
                       ? allocate(module, endpoint, order, header_size + size, flags)
                       : NULL;
    return weir_btl_result(status);
}

int weir_btl_offer_sends(mca_btl_base_module_t *module)
{
    size_t eager_limit = weir_lane_limit(weir_btl.context, WEIR_LANE_HIGH);
    if (eager_limit < LEAST_EAGER_LIMIT) {
        weir_btl_complain("cannot start: eager_limit is %zu bytes, and Open MPI's headers need %d",
                          eager_limit, LEAST_EAGER_LIMIT);
        return OPAL_ERR_BAD_PARAM;
    }
    module->btl_eager_limit = module->btl_rndv_eager_limit = eager_limit;
    module->btl_max_send_size = weir_lane_limit(weir_btl.context, WEIR_LANE_LOW);
    module->btl_flags |= MCA_BTL_FLAGS_SEND;
    module->btl_register = register_tag;
    module->btl_alloc = allocate;
    module->btl_free = release;
    module->btl_prepare_src = prepare;
    module->btl_send = send_descriptor;
    module->btl_sendi = send_now;
    return OPAL_SUCCESS;
}
