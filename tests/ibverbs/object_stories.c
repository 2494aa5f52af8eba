/* Making and destroying things in the wrong way, and asking for what the device does not have. */
#include <dlfcn.h>
#include <endian.h>

#include "bench.h"

STORY(what_is_in_use_cannot_be_destroyed)
{
    ASSERT_REFUSED(ibv_dealloc_pd(a->pd), EBUSY, "*still has 2 MRs*");
    ASSERT_REFUSED(ibv_destroy_cq(a->cq), EBUSY, "*still complete into*");
    ASSERT_REFUSED(ibv_destroy_comp_channel(a->channel), EBUSY, "*1 CQs still use*");
}

STORY(contexts_do_not_mix)
{
    struct ibv_qp_init_attr plan = {.send_cq = a->cq, .recv_cq = b->cq, .qp_type = IBV_QPT_RC};
    ASSERT_NOT_MADE(ibv_create_qp(a->pd, &plan), EINVAL, "*not all of one context*");
    plan.recv_cq = NULL;
    ASSERT_NOT_MADE(ibv_create_qp(a->pd, &plan), EINVAL, "*needs a PD*");
    ASSERT_NOT_MADE(ibv_create_cq(a->context, 1, NULL, b->channel, 0), EINVAL, "*another context*");
    ASSERT_NOT_MADE(ibv_create_cq(a->context, 1, NULL, NULL, -1), EINVAL, "*comp_vector*");
    ASSERT_NOT_MADE(ibv_open_device(NULL), ENODEV, "*did not come from*");
}

STORY(a_missing_attribute_is_named_three_times_and_no_more)
{
    ASSERT_OK(ibv_modify_qp(a->qp, &(struct ibv_qp_attr){IBV_QPS_RESET}, IBV_QP_STATE));
    struct ibv_qp_attr attr = {IBV_QPS_INIT, .port_num = 1};
    const int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    const char *const lines[] = {"*ibv_modify_qp: EINVAL: *PKEY_INDEX*", "*PKEY_INDEX*",
                                 "*(no more of these will be shown)\n", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        ASSERT_REFUSED(ibv_modify_qp(a->qp, &attr, mask), EINVAL, lines[i]);
    g_assert_cmpint(a->qp->state, ==, IBV_QPS_RESET);
}

STORY(an_absent_call_is_named_once)
{
    ASSERT_NOT_MADE(ibv_alloc_mw(a->pd, IBV_MW_TYPE_1), EOPNOTSUPP, "*ibv_alloc_mw: EOPNOTSUPP*");
    ASSERT_NOT_MADE(ibv_alloc_mw(a->pd, IBV_MW_TYPE_1), EOPNOTSUPP, "");
    ASSERT_NOT_MADE(ibv_open_xrcd(a->context, NULL), EOPNOTSUPP, "*ibv_open_xrcd*");
    ASSERT_NOT_MADE(ibv_import_pd(a->context, 1), EOPNOTSUPP, "*ibv_import_pd*");
    ASSERT_REFUSED(ibv_modify_cq(a->cq, NULL), EOPNOTSUPP, "*ibv_modify_cq*");
    ASSERT_REFUSED(ibv_attach_mcast(a->qp, NULL, 0), EOPNOTSUPP, "*ibv_attach_mcast*");
    void *(*old)(void) = dlvsym(RTLD_DEFAULT, "ibv_alloc_pd", "IBVERBS_1.0");
    ASSERT_NOT_MADE(old(), EOPNOTSUPP, "*ibv_alloc_pd@IBVERBS_1.0*");
}

STORY(an_absent_feature_is_refused)
{
    struct ibv_qp_init_attr_ex plans[4];
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
        plans[i] = end_plan(a, IBV_QPT_RC);
    plans[0].qp_type = IBV_QPT_XRC_SEND;
    plans[1].comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
    plans[2].qp_type = IBV_QPT_UC; /* Which has no READ. */
    plans[3].comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
    plans[3].create_flags = IBV_QP_CREATE_SCATTER_FCS;
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
        ASSERT_NOT_MADE(ibv_create_qp_ex(a->context, &plans[i]), EOPNOTSUPP,
                        i < 3 ? "*ibv_create_qp: EOPNOTSUPP*" : "");
    struct ibv_cq_init_attr_ex queues[] = {
        {1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP},
        {1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD},
        {1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS, .flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN}};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        ASSERT_NOT_MADE(ibv_create_cq_ex(a->context, &queues[i]), EOPNOTSUPP, "*ibv_create_cq*");
}

STORY(the_port_is_the_same_by_call_and_in_sysfs)
{
    int (*read_file)(const char *, const char *, char *, size_t) =
        dlsym(RTLD_DEFAULT, "ibv_read_sysfs_file");
    const char *folder = a->context->device->ibdev_path;
    struct ibv_port_attr port;
    union ibv_gid gid;
    char text[64];
    ASSERT_OK(ibv_query_port(a->context, 1, &port));
    g_assert_cmpint(read_file(folder, "ports/1/link_layer", text, sizeof text), >, 0);
    g_assert_cmpstr(text, ==,
                    port.link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet" : "InfiniBand");
    ASSERT_OK(ibv_query_gid(a->context, 1, 0, &gid));
    g_assert_true(gid.global.interface_id == ibv_get_device_guid(a->context->device));
    g_assert_cmpint(read_file(folder, "ports/1/gids/0", text, sizeof text), ==, 39);
    g_assert_cmpstr(text, ==, "fe80:0000:0000:0000:0200:7765:6972:0001");
    g_assert_cmpint(read_file(folder, "ports/1/gids/0", text, 39), ==, -1);
    g_assert_cmpint(read_file(folder, "absent", text, sizeof text), ==, -1);

    g_assert_cmpint(ibv_get_pkey_index(a->context, 1, htobe16(0xffff)), ==, 0);
    g_assert_cmpint(ibv_get_pkey_index(a->context, 1, htobe16(0x8001)), ==, -1);
    ASSERT_REFUSED(ibv_query_pkey(a->context, 1, 1, &(__be16){0}), -1,
                   "*ibv_query_pkey*only P_Key index is 0*");
    ASSERT_REFUSED(ibv_query_port(a->context, 2, &port), EINVAL, "*only port is 1, not 2*");
    ASSERT_REFUSED(ibv_query_gid(a->context, 1, port.gid_tbl_len, &gid), -1, "*GID table*");
}

/* Under faults that fail the first call of each of these verbs after the two ends are made. */
STORY(faulted_calls_fail_and_change_nothing)
{
    const char *injected = "*: E*: an injected fault failed the call\n";
    listen_to_stderr();
    g_assert_null(ibv_open_device(a->context->device));
    assert_heard(injected);
    listen_to_stderr();
    g_assert_null(ibv_reg_mr(a->pd, a->memory, 8, 0));
    assert_heard(injected);
    listen_to_stderr();
    g_assert_cmpint(ibv_destroy_qp(a->qp), >, 0);
    assert_heard(injected);
    listen_to_stderr();
    g_assert_cmpint(end_post(a, 1, IBV_WR_RDMA_WRITE, 8, b->mr), >, 0);
    assert_heard(injected);
    ASSERT_OK(end_post(a, 2, IBV_WR_RDMA_WRITE, 8, b->mr));
    listen_to_stderr();
    g_assert_cmpint(ibv_poll_cq(a->cq, 1, &(struct ibv_wc){0}), <, 0);
    assert_heard(injected);
    end_expect(a, 2, IBV_WC_SUCCESS);
}

/* Stays reachable, since what a closed context leaves behind is never freed. */
static struct end abandoned;

STORY(closing_a_context_takes_its_qps_off_the_wire)
{
    end_open(&abandoned, bench_context(), IBV_QPT_RC);
    static struct ibv_srq *volatile srq;
    srq = ibv_create_srq(abandoned.pd, &(struct ibv_srq_init_attr){.attr = {1, 1}});
    ASSERT_OK(ibv_modify_qp(a->qp, &(struct ibv_qp_attr){IBV_QPS_RESET}, IBV_QP_STATE));
    end_connect(a, a->qp, abandoned.qp->qp_num);
    end_connect(&abandoned, abandoned.qp, a->qp->qp_num);
    struct ibv_mr target = *abandoned.mr;
    ASSERT_OK(ibv_close_device(abandoned.context));

    ASSERT_REFUSED(end_post(&abandoned, 1, IBV_WR_SEND, 8, NULL), EBADF, "*has been closed*");
    ASSERT_REFUSED(ibv_destroy_qp(abandoned.qp), EBADF, "*has been closed*");
    ASSERT_REFUSED(ibv_destroy_srq(srq), EBADF, "*has been closed*");
    ASSERT_REFUSED(ibv_close_device(abandoned.context), -1, "*has been closed*");
    listen_to_stderr();
    ASSERT_OK(end_post(a, 1, IBV_WR_RDMA_WRITE, 8, &target));
    end_expect(a, 1, IBV_WC_RETRY_EXC_ERR);
    assert_heard("*dropped a *transport retry counter exceeded*");
}

void add_object_stories(void)
{
    ADD(RC, what_is_in_use_cannot_be_destroyed);
    ADD(RC, contexts_do_not_mix);
    ADD(RC, a_missing_attribute_is_named_three_times_and_no_more);
    ADD(RC, an_absent_call_is_named_once);
    ADD(RC, an_absent_feature_is_refused);
    ADD(RC, the_port_is_the_same_by_call_and_in_sysfs);
    ADD(RC, faulted_calls_fail_and_change_nothing);
    ADD(RC, closing_a_context_takes_its_qps_off_the_wire);
}
