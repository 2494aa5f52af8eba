/* What the connection manager's test program is made of. It uses only librdmacm's public calls, so
 * that the same expectations can be held against the real library. */
#ifndef WEIR_TESTS_RDMACM_TALK_H
#define WEIR_TESTS_RDMACM_TALK_H

#include <errno.h>
#include <glib.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>

#define WORKS(call) g_assert_cmpint((call) ? errno : 0, ==, 0)
#define FAILS(call, code) g_assert_cmpint((call) == -1 ? errno : 0, ==, code)

/* The host at which the tests meet. */
extern const char *talk_host;

/* A listener, and a client with a route to it. Each has a channel of its own. */
struct talk {
    struct rdma_cm_id *listener, *client, *server;
};

struct rdma_addr talk_address(const char *host, uint16_t port);
struct rdma_cm_id *talk_id(enum rdma_port_space ps);
/* Destroys the id, its QP and, unless it is a server's, its channel. NULL is fine. */
void talk_free(struct rdma_cm_id *id, bool channel);
struct rdma_cm_id *talk_listen(enum rdma_port_space ps, const char *host);
struct rdma_cm_id *talk_dial(enum rdma_port_space ps, const char *host, uint16_t port);
uint16_t talk_port(struct rdma_cm_id *id);
struct talk talk_begin(enum rdma_port_space ps);
void talk_end(struct talk *talk);
void talk_make_qp(struct rdma_cm_id *id);

/* A copy of an event that has been acknowledged. */
struct heard {
    struct rdma_cm_event event;
    char data[256];
};
struct heard talk_expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
                         int status);
/* The client connects, and the request becomes talk->server. */
struct heard talk_request(struct talk *talk, struct rdma_conn_param *param);
void talk_connect(struct talk *talk);

void talk_add_weir_tests(void);

#endif
