/* Random work over a wire that loses, repeats, delays and sometimes has no room.
 *
 * Whatever the wire does, each request must complete once and in order, and move the right bytes.
 * Every request in flight has its own cell of memory on each side, and all atomics count up one
 * word, so a request that ran twice or out of turn shows in the values that come back. */
#include "support/model_rig.h"

enum {
    SEEDS = 150,
    REQUESTS = 200,
    CELL = 1500,
    COUNTER = RIG_BYTES - 8,
    STEP_NS = 500
};

struct flight {
    struct weir_model_packet packet;
    uint64_t due_ns;
    uint8_t payload[RIG_MTU];
};

struct run {
    struct rig *rig;
    GRand *random;
    GArray *flights;
    double trouble; /* The chance of each thing that the wire can do to a packet. */
    struct rig_work work[REQUESTS];
    uint8_t data[REQUESTS][CELL];
    uint64_t posted, completed, atomics;
    uint64_t next_receive, next_arrival; /* Requests, counting those that take no receive. */
    uint64_t history;                    /* A hash of every packet and its time. */
};

static bool chance(struct run *run, double probability)
{
    return g_rand_double(run->random) < probability;
}

static void invent(struct run *run, uint64_t id)
{
    struct rig_work *work = &run->work[id];
    uint32_t cell = id % (2 * RIG_DEPTH) * CELL;
    *work = (struct rig_work){g_rand_int_range(run->random, 0, IBV_WR_ATOMIC_FETCH_AND_ADD + 1), id,
                              g_rand_int_range(run->random, 0, chance(run, 0.5) ? CELL : 3), cell,
                              cell};
    work->unsignalled = id % 4 != 3 && chance(run, 0.5);
    work->flags = chance(run, 0.1) ? IBV_SEND_FENCE : 0;
    if (work->opcode < IBV_WR_RDMA_READ && work->length <= RIG_INLINE && chance(run, 0.5))
        work->flags |= IBV_SEND_INLINE;
    if (work->opcode > IBV_WR_RDMA_READ) {
        uint64_t found = run->atomics++;
        work->length = sizeof found;
        work->remote = COUNTER;
        work->compare_add = work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? found : 1;
        work->swap = found + 1;
        memcpy(run->data[id], &found, sizeof found);
        return;
    }
    for (uint32_t i = 0; i < work->length; i++)
        run->data[id][i] = g_rand_int(run->random);
}

static uint64_t next_with_receive(const struct run *run, uint64_t id)
{
    while (id < REQUESTS &&
           (run->work[id].opcode == IBV_WR_RDMA_WRITE || run->work[id].opcode >= IBV_WR_RDMA_READ))
        id++;
    return id;
}

static void post(struct run *run)
{
    struct rig *rig = run->rig;
    if (run->posted < REQUESTS && run->posted - run->completed < RIG_DEPTH) {
        const struct rig_work *work = &run->work[run->posted];
        if (work->opcode <= IBV_WR_RDMA_READ)
            memcpy((work->opcode == IBV_WR_RDMA_READ ? rig->b.memory : rig->a.memory) + work->local,
                   run->data[run->posted], work->length);
        g_assert_cmpint(rig_try_post(rig, *work), ==, 0);
        run->posted++;
    }
    /* Receives come late now and then, which brings RNR NAKs. */
    run->next_receive = next_with_receive(run, run->next_receive);
    if (run->next_receive < run->posted && chance(run, 0.1)) {
        rig_receive(&rig->b, run->next_receive, run->work[run->next_receive].remote, CELL);
        run->next_receive++;
    }
}

static void check_data(const struct run *run, uint64_t id)
{
    const struct rig_work *work = &run->work[id];
    const struct rig_side *target = work->opcode >= IBV_WR_RDMA_READ ? &run->rig->a : &run->rig->b;
    g_assert_cmpmem(target->memory + work->local, work->length, run->data[id], work->length);
}

static void poll_both(struct run *run)
{
    struct ibv_wc wc;
    while (weir_model_cq_poll(run->rig->b.cq, 1, &wc) == 1) {
        run->next_arrival = next_with_receive(run, run->next_arrival);
        g_assert_cmpint(wc.status, ==, IBV_WC_SUCCESS);
        g_assert_cmpuint(wc.wr_id, ==, run->next_arrival);
        g_assert_cmpuint(wc.byte_len, ==, run->work[wc.wr_id].length);
        check_data(run, run->next_arrival++);
    }
    while (weir_model_cq_poll(run->rig->a.cq, 1, &wc) == 1) {
        g_assert_cmpstr(weir_model_qp_why(run->rig->a.qp), ==, NULL);
        while (run->work[run->completed].unsignalled)
            check_data(run, run->completed++);
        g_assert_cmpuint(wc.wr_id, ==, run->completed);
        check_data(run, run->completed++);
    }
}

static void launch(struct run *run, struct rig_side *from)
{
    struct flight flight;
    uint64_t now_ns = run->rig->now_ns;
    weir_model_advance(from->device, now_ns);
    if (chance(run, 0.2) ||
        !weir_model_transmit(from->device, now_ns, &flight.packet, flight.payload))
        return;
    run->history =
        (run->history * 31 + now_ns) * 31 + (flight.packet.psn << 8 | flight.packet.opcode);
    int copies = !chance(run, run->trouble) + chance(run, run->trouble);
    for (int i = 0; i < copies; i++) {
        flight.due_ns =
            now_ns +
            STEP_NS * (chance(run, run->trouble) ? g_rand_int_range(run->random, 2, 200) : 2);
        g_array_append_val(run->flights, flight);
    }
}

static void land(struct run *run)
{
    struct rig *rig = run->rig;
    for (unsigned i = 0; i < run->flights->len;) {
        struct flight *flight = &g_array_index(run->flights, struct flight, i);
        if (flight->due_ns > rig->now_ns) {
            i++;
            continue;
        }
        flight->packet.payload = flight->payload;
        weir_model_receive(flight->packet.dlid == 1 ? rig->a.device : rig->b.device, rig->now_ns,
                           &flight->packet);
        g_array_remove_index(run->flights, i);
    }
}

static struct rig *connect_at_random(GRand *random)
{
    struct rig *rig = rig_new((struct rig_options){.srq = g_rand_boolean(random), .relaxed = true});
    rig->a.chooser = rig->b.chooser = random;
    rig->a.attr.sq_psn = rig->b.attr.rq_psn =
        WEIR_MODEL_PSN_MASK - g_rand_int_range(random, 0, 300);
    rig->a.attr.max_rd_atomic = rig->b.attr.max_dest_rd_atomic = g_rand_int_range(random, 1, 5);
    rig->a.attr.timeout = 3;
    rig->a.attr.rnr_retry = 7;
    rig->b.attr.min_rnr_timer = 1;
    return rig_connect(rig);
}

/* Adds what the devices observed to `notes`, and gives the run's history. */
static uint64_t run_seed(uint32_t seed, unsigned *notes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) flights = g_array_new(FALSE, FALSE, sizeof(struct flight));
    g_autoptr(Rig) rig = connect_at_random(random);
    g_autofree struct run *run = g_new0(struct run, 1);
    g_test_message("seed %u", seed);
    run->rig = rig;
    run->random = random;
    run->flights = flights;
    run->trouble = seed % 4 * 0.02;
    for (uint64_t id = 0; id < REQUESTS; id++)
        invent(run, id);
    for (; run->completed < REQUESTS || flights->len; rig->now_ns += STEP_NS) {
        g_assert_cmpuint(rig->now_ns, <, 100 * WEIR_MS);
        post(run);
        launch(run, &rig->a);
        launch(run, &rig->b);
        land(run);
        poll_both(run);
    }
    g_assert_cmpuint(next_with_receive(run, run->next_arrival), ==, REQUESTS);
    g_assert_cmpmem(rig->b.memory + COUNTER, 8, &run->atomics, 8);
    g_assert_cmpuint(weir_model_deadline_ns(rig->a.device), ==, WEIR_NEVER);
    for (size_t kind = 0; kind < weir_model_note_words.count; kind++)
        notes[kind] += rig->a.notes[kind] + rig->b.notes[kind];
    return run->history;
}

static void test_everything_arrives_once_and_in_order(void)
{
    unsigned notes[WEIR_MODEL_NOTE_DROPPED + 1] = {0};
    for (uint32_t seed = 0; seed < SEEDS; seed++)
        run_seed(seed, notes);
    for (size_t kind = 0; kind < G_N_ELEMENTS(notes); kind++)
        g_assert_cmpuint(notes[kind], >, SEEDS); /* Every kind of recovery was exercised. */
}

static void test_a_seed_repeats_exactly(void)
{
    unsigned notes[WEIR_MODEL_NOTE_DROPPED + 1] = {0};
    uint64_t first = run_seed(3, notes);
    g_assert_cmphex(run_seed(7, notes), !=, first);
    g_assert_cmphex(run_seed(3, notes), ==, first);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lossy-wire/everything-arrives-once-and-in-order",
                    test_everything_arrives_once_and_in_order);
    g_test_add_func("/lossy-wire/a-seed-repeats-exactly", test_a_seed_repeats_exactly);
    return g_test_run();
}
