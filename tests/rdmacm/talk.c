#include "talk.h"

#include <arpa/inet.h>
#include <string.h>

const char *talk_host = "127.0.0.1";

struct rdma_addr talk_address(const char *host, uint16_t port)
{
    struct rdma_addr ends = {0};
    bool six = strchr(host, ':');
    ends.src_sin.sin_family = six ? AF_INET6 : AF_INET;
    ends.src_sin.sin_port = htons(port);
    void *bytes = six ? (void *)&ends.src_sin6.sin6_addr : (void *)&ends.src_sin.sin_addr;
    g_assert_cmpint(inet_pton(ends.src_sin.sin_family, host, bytes), ==, 1);
    return ends;
}

struct rdma_cm_id *talk_id(enum rdma_port_space ps)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();
    struct rdma_cm_id *id;
    g_assert_nonnull(channel);
    WORKS(rdma_create_id(channel, &id, &talk_host, ps));
    return id;
}

void talk_free(struct rdma_cm_id *id, bool channel)
{
    if (!id)
        return;
    struct rdma_event_channel *own = id->channel;
    rdma_destroy_ep(id);
    if (channel)
        rdma_destroy_event_channel(own);
}

struct rdma_cm_id *talk_listen(enum rdma_port_space ps, const char *host)
{
    struct rdma_cm_id *id = talk_id(ps);
    struct rdma_addr at = talk_address(host, 0);
    WORKS(rdma_bind_addr(id, &at.src_addr));
    WORKS(rdma_listen(id, 0));
    return id;
}

struct rdma_cm_id *talk_dial(enum rdma_port_space ps, const char *host, uint16_t port)
{
    struct rdma_cm_id *id = talk_id(ps);
    struct rdma_addr at = talk_address(host, port);
    WORKS(rdma_resolve_addr(id, NULL, &at.src_addr, 60000));
    talk_expect(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
    WORKS(rdma_resolve_route(id, 60000));
    talk_expect(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
    return id;
}

uint16_t talk_port(struct rdma_cm_id *id)
{
    return ntohs(rdma_get_src_port(id));
}

struct talk talk_begin(enum rdma_port_space ps)
{
    struct talk talk = {talk_listen(ps, talk_host)};
    talk.client = talk_dial(ps, talk_host, talk_port(talk.listener));
    return talk;
}

void talk_end(struct talk *talk)
{
    talk_free(talk->client, true);
    talk_free(talk->server, false);
    talk_free(talk->listener, true);
}

void talk_make_qp(struct rdma_cm_id *id)
{
    struct ibv_qp_init_attr plan = {.cap = {4, 4, 1, 1}, .qp_type = id->qp_type, .sq_sig_all = 1};
    WORKS(rdma_create_qp(id, NULL, &plan));
}

struct heard talk_expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
                         int status)
{
    struct rdma_cm_event *event;
    WORKS(rdma_get_cm_event(channel, &event));
    g_assert_cmpstr(rdma_event_str(event->event), ==, rdma_event_str(type));
    g_assert_cmpint(event->status, ==, status);
    struct heard heard = {*event};
    if (event->param.conn.private_data_len)
        memcpy(heard.data, event->param.conn.private_data, event->param.conn.private_data_len);
    WORKS(rdma_ack_cm_event(event));
    return heard;
}

struct heard talk_request(struct talk *talk, struct rdma_conn_param *param)
{
    WORKS(rdma_connect(talk->client, param));
    struct heard heard = talk_expect(talk->listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
    talk->server = heard.event.id;
    g_assert_true(heard.event.listen_id == talk->listener);
    g_assert_true(talk->server->context == talk->listener->context);
    return heard;
}

void talk_connect(struct talk *talk)
{
    talk_make_qp(talk->client);
    talk_request(talk, NULL);
    talk_make_qp(talk->server);
    WORKS(rdma_accept(talk->server, NULL));
    talk_expect(talk->client->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
    talk_expect(talk->server->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
}
