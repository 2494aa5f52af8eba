/* Posting and polling, above all through the extended interfaces. */
#include "bench.h"

static struct ibv_qp_ex *start(struct end *end)
{
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);
    ibv_wr_start(qp);
    qp->wr_id = 0;
    qp->wr_flags = IBV_SEND_SIGNALED;
    return qp;
}

static void set_piece(struct ibv_qp_ex *qp, struct end *end, size_t offset, uint32_t length)
{
    ibv_wr_set_sge(qp, end->mr->lkey, (uintptr_t)end->memory + offset, length);
}

STORY(a_batch_can_hold_every_operation)
{
    uint64_t *here = (uint64_t *)a->memory, *there = (uint64_t *)b->memory, at = (uintptr_t)there;
    here[0] = 40;
    end_receive(b, 1, 0, 0);
    struct ibv_qp_ex *qp = start(a);
    qp->wr_flags = 0;
    ibv_wr_rdma_write(qp, b->mr->rkey, at);
    set_piece(qp, a, 0, 8);
    ibv_wr_atomic_fetch_add(qp, b->mr->rkey, at, 2);
    set_piece(qp, a, 8, 8);
    ibv_wr_atomic_cmp_swp(qp, b->mr->rkey, at, 42, 7);
    set_piece(qp, a, 16, 8);
    ibv_wr_rdma_read(qp, b->mr->rkey, at);
    set_piece(qp, a, 24, 8);
    qp->wr_id = 5;
    qp->wr_flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE;
    ibv_wr_rdma_write_imm(qp, b->mr->rkey, at + 8, 99);
    ibv_wr_set_sge_list(qp, 2, (struct ibv_sge[]){end_piece(a, 16, 16), end_piece(a, 8, 8)});
    ASSERT_OK(ibv_wr_complete(qp));
    end_expect(a, 5, IBV_WC_SUCCESS);
    g_assert_cmpuint(end_expect(b, 1, IBV_WC_SUCCESS).imm_data, ==, 99);
    const uint64_t expected[] = {7, 42, 7, 40};
    g_assert_cmpmem(there, sizeof expected, expected, sizeof expected);
}

STORY(inline_data_is_copied_when_it_is_given)
{
    char text[] = "first";
    end_receive(b, 1, 0, 64);
    end_receive(b, 2, 64, 64);
    struct ibv_qp_ex *qp = start(a);
    ibv_wr_send(qp);
    ibv_wr_set_inline_data(qp, text, sizeof text);
    g_strlcpy(text, "later", sizeof text);
    ibv_wr_send_imm(qp, 3);
    ibv_wr_set_inline_data_list(qp, 3, (struct ibv_data_buf[]){{text, 4}, {0}, {text, 6}});
    ASSERT_OK(ibv_wr_complete(qp));
    end_expect(b, 1, IBV_WC_SUCCESS);
    g_assert_cmpuint(end_expect(b, 2, IBV_WC_SUCCESS).byte_len, ==, 10);
    g_assert_cmpstr(b->memory, ==, "first");
    g_assert_cmpstr(b->memory + 64, ==, "latelater");
}

STORY(a_batch_is_posted_whole_or_not_at_all)
{
    struct ibv_qp_ex *qp = start(a);
    for (int i = 0; i <= BENCH_DEPTH; i++)
        ibv_wr_rdma_write(qp, 0, 0);
    ASSERT_REFUSED(ibv_wr_complete(qp), ENOMEM, "*ENOMEM*send slots*");
    ibv_wr_rdma_write(start(a), 0, 0);
    ibv_wr_abort(qp);
    ibv_wr_send(start(a));
    ibv_wr_set_inline_data(qp, a->memory, BENCH_INLINE + 1);
    ASSERT_REFUSED(ibv_wr_complete(qp), EINVAL, "*max_inline_data, which is 64*");
    ibv_wr_send(start(a));
    ibv_wr_set_sge_list(qp, 3, (struct ibv_sge[3]){0});
    ASSERT_REFUSED(ibv_wr_complete(qp), EINVAL, "*3 SGEs*");
    ibv_wr_set_inline_data(start(a), "x", 1);
    ASSERT_REFUSED(ibv_wr_complete(qp), EINVAL, "*before any operation*");
    ibv_wr_local_inv(start(a), 1);
    ASSERT_REFUSED(ibv_wr_complete(qp), EOPNOTSUPP, "*invalidation*");
    start(a);
    ASSERT_REFUSED(ibv_wr_complete(start(a)), EDEADLK, "*came twice*");
    ASSERT_OK(end_post(a, 77, IBV_WR_RDMA_WRITE, 8, b->mr));
    end_expect(a, 77, IBV_WC_SUCCESS);
}

STORY(a_list_stops_at_the_request_that_is_refused)
{
    struct ibv_send_wr sends[] = {{1, &sends[1], .send_flags = IBV_SEND_SIGNALED},
                                  {2, &sends[2], .opcode = IBV_WR_BIND_MW},
                                  {3}};
    struct ibv_send_wr *bad_send;
    ASSERT_REFUSED(ibv_post_send(a->qp, sends, &bad_send), EOPNOTSUPP, "*ibv_post_send*opcode*");
    g_assert_true(bad_send == &sends[1]);
    end_expect(a, 1, IBV_WC_SUCCESS);
    struct ibv_recv_wr receives[] = {{1, &receives[1]}, {2, .num_sge = 3}}, *bad_receive;
    ASSERT_REFUSED(ibv_post_recv(a->qp, receives, &bad_receive), EINVAL, "*3 SGEs*");
    g_assert_true(bad_receive == &receives[1]);
}

STORY(a_missing_receive_is_explained_in_real_units)
{
    listen_to_stderr();
    ASSERT_OK(end_post(a, 1, IBV_WR_SEND, 8, NULL));
    end_expect(a, 1, IBV_WC_RNR_RETRY_EXC_ERR);
    assert_heard("*no receive posted, and asks it to wait 640 us*RNR retry counter exceeded*");
}

static void send_datagram(struct end *from, struct ibv_ah *ah, const struct end *to)
{
    struct ibv_qp_ex *qp = start(from);
    ibv_wr_send_imm(qp, 5);
    ibv_wr_set_ud_addr(qp, ah, to->qp->qp_num, BENCH_QKEY);
    ibv_wr_set_inline_data(qp, "hello", 6);
    ASSERT_OK(ibv_wr_complete(qp));
    end_expect(from, 0, IBV_WC_SUCCESS);
    ASSERT_OK(ibv_destroy_ah(ah));
}

STORY(a_datagram_can_be_answered_from_its_completion)
{
    struct ibv_gid_entry gids[4];
    ssize_t count = ibv_query_gid_table(a->context, gids, G_N_ELEMENTS(gids), 0);
    g_assert_cmpint(count, ==, gids[0].gid_type == IBV_GID_TYPE_ROCE_V2 ? 2 : 1);
    for (uint8_t index = 0; index < (uint8_t)count; index++) {
        struct ibv_ah_attr out = end_route(a, index), back;
        struct ibv_grh *grh = (struct ibv_grh *)b->memory;
        end_receive(a, 1, 0, 64);
        end_receive(b, 2, 0, 64);
        send_datagram(a, ibv_create_ah(a->pd, &out), b);
        struct ibv_wc wc = end_expect(b, 2, IBV_WC_SUCCESS);
        ASSERT_OK(ibv_init_ah_from_wc(b->context, 1, &wc, grh, &back));
        g_assert_true(back.grh.sgid_index == index && back.grh.traffic_class == 32);
        send_datagram(b, ibv_create_ah_from_wc(b->pd, &wc, grh, 1), a);
        end_expect(a, 1, IBV_WC_SUCCESS);
        g_assert_cmpstr(a->memory + sizeof *grh, ==, "hello");
        grh->dgid.raw[15] ^= 1;
        ASSERT_NOT_MADE(ibv_create_ah_from_wc(b->pd, &wc, grh, 1), ENOENT, "*not addressed to*");
    }
    ibv_wr_rdma_read(start(a), 0, 0);
    ASSERT_REFUSED(ibv_wr_complete(ibv_qp_to_qp_ex(a->qp)), EINVAL, "*lack bit 0x10*");
}

STORY(a_cursor_reads_every_field)
{
    struct ibv_poll_cq_attr attr = {0};
    struct ibv_ah_attr route = end_route(a, 0);
    struct ibv_cq_ex *cq = b->cq_ex;
    route.sl = 3;
    g_assert_cmpint(ibv_start_poll(cq, &attr), ==, ENOENT);
    end_receive(b, 7, 0, 64);
    send_datagram(a, ibv_create_ah(a->pd, &route), b);
    while (ibv_start_poll(cq, &attr) == ENOENT)
        continue;
    g_assert_true(cq->wr_id == 7 && cq->status == IBV_WC_SUCCESS);
    g_assert_cmpint(ibv_wc_read_opcode(cq), ==, IBV_WC_RECV);
    g_assert_cmpuint(ibv_wc_read_byte_len(cq), ==, 46);
    g_assert_cmpuint(ibv_wc_read_imm_data(cq), ==, 5);
    g_assert_cmpuint(ibv_wc_read_qp_num(cq), ==, b->qp->qp_num);
    g_assert_cmpuint(ibv_wc_read_src_qp(cq), ==, a->qp->qp_num);
    g_assert_cmpuint(ibv_wc_read_wc_flags(cq), ==, IBV_WC_GRH | IBV_WC_WITH_IMM);
    g_assert_cmpuint(ibv_wc_read_slid(cq), ==, route.dlid);
    g_assert_cmpuint(ibv_wc_read_sl(cq), ==, route.dlid ? 3 : 0); /* RoCE has none. */
    g_assert_cmpuint(ibv_wc_read_vendor_err(cq) + ibv_wc_read_dlid_path_bits(cq), ==, 0);
    ASSERT_REFUSED(ibv_wc_read_completion_ts(cq), 0, "*ibv_wc_read_completion_ts: EOPNOTSUPP*");
    ASSERT_REFUSED(ibv_start_poll(cq, &attr), EDEADLK, "*not ended its last poll*");
    g_assert_cmpint(ibv_next_poll(cq), ==, ENOENT);
    ibv_end_poll(cq);
}

void add_work_stories(void)
{
    ADD(RC, a_batch_can_hold_every_operation);
    ADD(RC, inline_data_is_copied_when_it_is_given);
    ADD(RC, a_batch_is_posted_whole_or_not_at_all);
    ADD(RC, a_list_stops_at_the_request_that_is_refused);
    ADD(RC, a_missing_receive_is_explained_in_real_units);
    ADD(UD, a_datagram_can_be_answered_from_its_completion);
    ADD(UD, a_cursor_reads_every_field);
}
