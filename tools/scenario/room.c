/* Whether this machine can hold a scenario's simulated ranks. Connections are made as the run goes,
 * so a job that cannot fit would run for minutes and then be killed. The estimate errs low. */
#include <sys/resource.h>
#include <unistd.h>

#include "backends/job/job.h"
#include "scenario/run.h"

/* Memory that is touched, by one end of a connection. */
enum {
    ENDPOINT_BYTES = 8192,
    OWN_QUEUES_BYTES = 8192, /* Without srq. */
    RECEIVE_BYTES = 256,
};

static uint32_t fewest_peers(const struct weir_block *block, uint32_t ranks)
{
    uint32_t peers = 0;
    for (guint i = 0; i < block->steps->len; i++) {
        const struct weir_step *step = &g_array_index(block->steps, struct weir_step, i);
        const struct weir_step_form *form = &weir_step_forms[step->kind];
        if (form->peer && !form->receives && step->kind != WEIR_STEP_CLOSE)
            peers = MAX(peers, step->peer == WEIR_PEER_OTHERS ? ranks - 1 : 1);
    }
    return peers;
}

static double count_endpoints(const struct weir_scenario *scenario)
{
    uint32_t *peers = g_new0(uint32_t, scenario->ranks);
    double endpoints = 0;
    for (guint i = 0; i < scenario->blocks->len; i++) {
        const struct weir_block *block = &g_array_index(scenario->blocks, struct weir_block, i);
        uint32_t wanted = fewest_peers(block, scenario->ranks);
        for (uint32_t rank = 0; rank < scenario->ranks; rank++) {
            if (weir_block_includes(block, rank) && wanted > peers[rank]) {
                endpoints += wanted - peers[rank];
                peers[rank] = wanted;
            }
        }
    }
    g_free(peers);
    return endpoints;
}

static enum weir_status fits(double needed, double there, const char *what,
                             struct weir_error *error)
{
    if (needed <= there)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY,
                     "the ranks' connections would need over %.1f GiB of %s, and there is %.1f "
                     "GiB; use fewer ranks, fewer credits, or srq=on",
                     needed / (double)WEIR_GIB, what, there / (double)WEIR_GIB);
}

enum weir_status weir_scenario_check_room(const struct weir_scenario *scenario,
                                          struct weir_settings settings, struct weir_error *error)
{
    bool simulated = settings.nic == WEIR_NIC_SIM || settings.nic == WEIR_NIC_AUTO;
    if (!simulated || weir_job_launched() ||
        weir_settings_resolve(&settings, scenario->ranks, NULL) != WEIR_OK)
        return WEIR_OK; /* The launcher reports bad settings. */
    double endpoints = count_endpoints(scenario);
    double receives = settings.srq ? 0 : (double)(settings.credits + settings.credit_reserve);
    double touched = ENDPOINT_BYTES + (settings.srq ? 0 : OWN_QUEUES_BYTES) +
                     receives * WEIR_LANES * RECEIVE_BYTES;
    double buffers = receives * (double)(settings.eager_limit + settings.fragment_bytes);
    if (WEIR_GIVEN(&settings, pin_limit)) /* The run will say that they do not fit that. */
        buffers = MIN(buffers, (double)settings.pin_limit);
    struct rlimit space = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    enum weir_status status = fits(endpoints * (touched + buffers), (double)space.rlim_cur,
                                   "address space (ulimit -v)", error);
    return status == WEIR_OK ? fits(endpoints * touched, memory, "memory", error) : status;
}
