/* Two processes with a QP between them, in plain verbs, for the doctor to be tried on. The sender
 * opens the device first, and so is rank 0. */
#ifndef WEIR_TESTS_DOCTOR_PAIR_H
#define WEIR_TESTS_DOCTOR_PAIR_H

#include <infiniband/verbs.h>
#include <stdbool.h>

enum {
    SLOTS = 8,
    MESSAGE_BYTES = 64,
    MEMORY_BYTES = 8192,
    QKEY = 0x11
};

/* What a process does once it can get no further. */
enum ending {
    SPIN,  /* Goes on polling. */
    SLEEP, /* Sleeps on its completion channel. */
    PAUSE, /* Makes no more calls. */
    EXIT,  /* Gives up, with status 1. */
};

/* Zero is right, in every field. */
struct plan {
    enum ibv_qp_type type;
    bool srq, two_cqs, few_rnr_retries, no_timeout, stays_in_init, never_connects, small_mtu;
    bool other_source_gid; /* Than the one that it tells its peer. */
    int cq_size, qp_number_error, address_error, psn_error;
};

struct address {
    union ibv_gid gid;
    uint64_t memory;
    uint32_t qp_number, psn, rkey;
    uint16_t lid;
};

struct end {
    struct plan plan;
    enum ending ending;
    int socket;
    struct ibv_context *context;
    struct ibv_comp_channel *channel;
    struct ibv_pd *pd;
    struct ibv_mr *mr;
    struct ibv_cq *send_cq, *recv_cq;
    struct ibv_srq *srq;
    struct ibv_qp *qp;
    struct ibv_ah *ah;
    struct address own, peer;
    char memory[MEMORY_BYTES];
};

/* A process that returns from its part closes the device and exits with 0. */
struct story {
    const char *name;
    void (*sender)(struct end *end), (*receiver)(struct end *end);
    struct plan sending, receiving;
};

/* The main() of a program that takes STORY [spin|sleep|pause|exit]. */
int tell_one_of(const struct story *stories, size_t count, int argc, char **argv);

void require(bool held, const char *what);

/* Returns when the peer has called it too, or has gone. */
void meet(const struct end *end);

void post_receives(struct end *end, int count, uint32_t length);
/* Gives the post's errno. */
int post(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, unsigned flags);
void send_messages(struct end *end, int count);
/* Polls until so many completions have come, and exits at the first that is an error. */
void complete(struct ibv_cq *cq, int count);
/* Waits on `cq` for ever, in the way that the ending says. */
_Noreturn void hang(struct end *end, struct ibv_cq *cq);

#endif
