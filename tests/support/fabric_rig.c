#include "support/fabric_rig.h"

static enum weir_status create(WEIR_UNUSED const struct weir_settings *settings,
                               const struct weir_world *world, struct weir_context **context,
                               WEIR_UNUSED struct weir_error *error)
{
    struct actor *actor = g_new(struct actor, 1);
    *actor = (struct actor){
        .world = *world,
        .nic = world->nic,
        .oob = world->oob,
        .rank = world->oob->rank,
        .deadline = WEIR_NEVER,
        .completions = g_array_new(FALSE, FALSE, sizeof(struct weir_completion)),
        .events = g_array_new(FALSE, FALSE, sizeof(struct weir_nic_event)),
        .letters = g_array_new(FALSE, FALSE, sizeof(struct weir_oob_input)),
    };
    *context = (struct weir_context *)actor;
    return WEIR_OK;
}

static uint64_t next_deadline(const struct weir_context *context)
{
    return ((const struct actor *)context)->deadline;
}

static void free_actor(struct weir_context *context)
{
    struct actor *actor = actor_of(context);
    weir_note(actor->world.recorder, "freed");
    actor->world.release(actor->world.owner);
    g_array_unref(actor->completions);
    g_array_unref(actor->events);
    g_array_unref(actor->letters);
    g_free(actor->memory);
    g_free(actor);
}

bool actor_progress(struct actor *actor)
{
    uint64_t now = actor->world.recorder->now = actor->world.clock->now(actor->world.clock);
    size_t before = actor->completions->len + actor->events->len + actor->letters->len;
    struct weir_completion completion;
    for (enum weir_lane lane = 0; lane <= WEIR_LANE_LOW; lane++)
        if (actor->nic->ops->poll(actor->nic, lane, &completion, 1))
            g_array_append_val(actor->completions, completion);
    struct weir_nic_event event;
    if (actor->nic->ops->poll_event(actor->nic, now, &event))
        g_array_append_val(actor->events, event);
    struct weir_oob_input letter;
    if (actor->oob->ops->poll(actor->oob, now, &letter)) {
        g_array_append_val(actor->letters, letter);
        /* As the core does. The fabric can tell in no other way that a repeat was taken. */
        struct weir_record record = weir_record_of(WEIR_KIND_OOB_RECEIVE, letter.peer);
        weir_record(actor->world.recorder, &record);
    }
    bool found = actor->completions->len + actor->events->len + actor->letters->len > before;
    *(found ? &actor->found_at : &actor->empty_at) = now;
    if (!found)
        weir_record_empty_poll(actor->world.recorder);
    actor->turns++;
    return found;
}

static struct weir_turn poll_and_wait(struct weir_context *context, WEIR_UNUSED void *user)
{
    actor_progress(actor_of(context));
    return (struct weir_turn){WEIR_TURN_WAIT, WEIR_NEVER};
}

static void keep_record(void *user, const struct weir_record *record, WEIR_UNUSED const void *extra)
{
    g_array_append_vals(user, record, 1);
}

enum weir_status stage_try_open(struct stage *stage, const char *settings, const char *faults,
                                struct weir_error *error)
{
    static const struct weir_tenant tenant = {create, next_deadline, free_actor};
    struct weir_fabric_plan *plan = &stage->plan;
    plan->ranks = plan->ranks ? plan->ranks : 2;
    weir_settings_init(&stage->settings);
    g_auto(GStrv) assignments = g_strsplit(settings ? settings : "", ";", 0);
    for (char **text = assignments; *text; text++)
        g_assert_cmpint(weir_settings_assign(&stage->settings, *text, NULL), ==, WEIR_OK);
    g_assert_cmpint(weir_settings_resolve(&stage->settings, plan->ranks, NULL), ==, WEIR_OK);
    plan->settings = &stage->settings;

    plan->faults = faults ? weir_faults_new() : NULL;
    g_auto(GStrv) specs = g_strsplit(faults ? faults : "", ";", 0);
    for (char **text = specs; *text; text++)
        g_assert_cmpint(weir_faults_add(plan->faults, *text, NULL, NULL), ==, WEIR_OK);

    if (!plan->chooser)
        plan->chooser = stage->seed ? weir_random_chooser_init(&stage->random, stage->seed)
                                    : weir_calm_chooser_init(&stage->random, 0);
    stage->random.unruly[WEIR_CHOOSE_READY_DELAY] = 0; /* Tests post straight after connecting. */
    if (!plan->turn && !plan->rank_main)
        plan->turn = poll_and_wait;
    plan->tap = keep_record;
    plan->tap_user = stage->records = g_array_new(FALSE, FALSE, sizeof(struct weir_record));
    return weir_fabric_new_for(&tenant, plan, &stage->fabric, error);
}

void stage_open(struct stage *stage, const char *settings, const char *faults)
{
    g_assert_cmpint(stage_try_open(stage, settings, faults, NULL), ==, WEIR_OK);
}

void stage_close(struct stage *stage)
{
    size_t records = stage->records->len;
    weir_fabric_free(stage->fabric);
    g_assert_cmpuint(stage->records->len, ==, records);
    weir_faults_free(stage->plan.faults);
    g_array_unref(stage->records);
}

void stage_settle(struct stage *stage)
{
    g_assert_cmpint(weir_fabric_run(stage->fabric), ==, WEIR_FABRIC_STUCK);
}

struct actor *stage_actor(const struct stage *stage, uint32_t rank)
{
    return actor_of(weir_fabric_context(stage->fabric, rank));
}

size_t stage_count(const struct stage *stage, enum weir_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < stage->records->len; i++)
        count += g_array_index(stage->records, struct weir_record, i).kind == kind;
    return count;
}

size_t stage_mishaps(const struct stage *stage, enum weir_mishap what)
{
    size_t count = 0;
    for (size_t i = 0; i < stage->records->len; i++) {
        const struct weir_record *record = &g_array_index(stage->records, struct weir_record, i);
        count += record->kind == WEIR_KIND_MISHAP && record->mishap.what == what;
    }
    return count;
}

void stage_give_memory(struct actor *actor)
{
    unsigned use = WEIR_REGION_REMOTE_READ | WEIR_REGION_REMOTE_WRITE | WEIR_REGION_REMOTE_ATOMIC;
    actor->memory = g_malloc0(STAGE_MEMORY_BYTES);
    g_assert_cmpint(actor->nic->ops->region_register(actor->nic, actor->memory, STAGE_MEMORY_BYTES,
                                                     use, &actor->region, NULL),
                    ==, WEIR_OK);
}

void stage_connect(struct stage *stage, uint32_t a, uint32_t b, uint32_t receives)
{
    const uint32_t ranks[] = {a, b};
    struct weir_qp_address addresses[2];
    for (size_t end = 0; end < 2; end++) {
        struct weir_nic *nic = stage_actor(stage, ranks[end])->nic;
        struct weir_qp_plan plan = {ranks[!end], (int32_t)ranks[!end],
                                    .send_slots = stage->send_slots ? stage->send_slots : 16,
                                    .read_depth = 1, .receives = receives};
        uint32_t depth = MIN(1024, nic->caps.max_cq);
        g_assert_cmpint(nic->ops->cq_size(nic, WEIR_LANE_HIGH, depth, NULL), ==, WEIR_OK);
        g_assert_cmpint(nic->ops->qp_prepare(nic, &plan, &addresses[end], NULL), ==, WEIR_OK);
    }
    for (size_t end = 0; end < 2; end++) {
        struct weir_nic *nic = stage_actor(stage, ranks[end])->nic;
        g_assert_cmpint(nic->ops->qp_connect(nic, ranks[!end], &addresses[!end], NULL), ==,
                        WEIR_OK);
    }
}

void stage_open_pair(struct stage *stage, const char *settings, const char *faults)
{
    stage_open(stage, settings, faults);
    stage_connect(stage, 0, 1, 16);
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct actor *actor = stage_actor(stage, rank);
        stage_give_memory(actor);
        actor_progress(actor);
        g_assert_cmpint(actor_event(actor, 0).news, ==, WEIR_NIC_QP_READY);
        g_array_set_size(actor->events, 0);
    }
}

struct weir_span actor_span(const struct actor *actor, size_t offset, uint32_t length)
{
    return (struct weir_span){actor->memory + offset, length, actor->region.id};
}

void actor_receive(struct actor *actor, uint32_t qp, uint64_t id, size_t offset, uint32_t length)
{
    g_assert_cmpint(actor->nic->ops->post_receive(actor->nic, qp, WEIR_LANE_HIGH, id,
                                                  actor_span(actor, offset, length)),
                    ==, WEIR_OK);
}

enum weir_status actor_send(struct actor *actor, uint32_t qp, uint64_t id, uint32_t length)
{
    struct weir_work work = {id, qp, WEIR_PATH_SEND, true, .local = actor_span(actor, 0, length)};
    return actor->nic->ops->post_send(actor->nic, &work);
}

struct weir_completion actor_completion(const struct actor *actor, size_t index)
{
    g_assert_cmpuint(index, <, actor->completions->len);
    return g_array_index(actor->completions, struct weir_completion, index);
}

struct weir_nic_event actor_event(const struct actor *actor, size_t index)
{
    g_assert_cmpuint(index, <, actor->events->len);
    return g_array_index(actor->events, struct weir_nic_event, index);
}
