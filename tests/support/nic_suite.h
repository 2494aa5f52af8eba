/* What every back end with real memory must do, as tests of the NIC seam. A back end's own test
 * program adds the suite, and may use the same pair of ends for what is peculiar to it. */
#ifndef WEIR_TESTS_NIC_SUITE_H
#define WEIR_TESTS_NIC_SUITE_H

#include <glib.h>

#include "record/recorder.h"
#include "seam/nic.h"

typedef enum weir_status weir_nic_opener(const struct weir_settings *settings,
                                         struct weir_recorder *recorder, struct weir_nic **nic,
                                         struct weir_error *error);

/* Adds tests named PREFIX/.... `settings` is NULL, or "key=value" words that outlive the run. */
void weir_nic_suite_add(const char *prefix, weir_nic_opener *open, const char *settings);

#define WEIR_ON(end, op, ...) (end)->nic->ops->op((end)->nic, ##__VA_ARGS__)
#define WEIR_ASSERT_STATUS(got, wanted) \
    g_assert_cmpstr(weir_status_name(got), ==, weir_status_name(wanted))
#define WEIR_ASSERT_OK(got) WEIR_ASSERT_STATUS(got, WEIR_OK)

enum {
    WEIR_END_BYTES = 1 << 17,
    WEIR_END_SLOTS = 64
};

/* One NIC, with a CQ on each lane and one region that allows everything. */
struct weir_nic_end {
    struct weir_settings settings;
    struct weir_recorder recorder;
    struct weir_nic *nic;
    struct weir_nic_end *other;
    uint8_t *memory;
    struct weir_region region;
    GArray *completions, *events; /* Polled, and not yet expected. */
    GArray *records;
    uint32_t open_qps; /* A bit for each. */
    struct weir_error error;
};

struct weir_nic_pair {
    struct weir_nic_end a, b; /* `a` initiates. */
};

void weir_nic_pair_open(struct weir_nic_pair *pair, weir_nic_opener *open, const char *settings);
void weir_nic_pair_close(struct weir_nic_pair *pair);
/* Both ends use the number `qp`. With `shared`, `b` receives from the lane's shared queue. */
void weir_nic_pair_connect(struct weir_nic_pair *pair, uint32_t qp, enum weir_lane lane,
                           bool shared);

struct weir_qp_address weir_nic_end_prepare(struct weir_nic_end *end, struct weir_qp_plan plan);
void weir_nic_end_close_qp(struct weir_nic_end *end, uint32_t qp);
struct weir_span weir_nic_end_span(const struct weir_nic_end *end, size_t offset, uint32_t length);
/* A signalled SEND from the start of its memory. */
void weir_nic_end_send(struct weir_nic_end *end, uint32_t qp, uint64_t id, uint32_t length);
void weir_nic_end_poll(struct weir_nic_end *end);
/* These poll both ends until this one has what is wanted. */
struct weir_completion weir_nic_end_expect(struct weir_nic_end *end, uint64_t id,
                                           enum weir_status status);
struct weir_nic_event weir_nic_end_expect_event(struct weir_nic_end *end, enum weir_nic_news news);

#endif
