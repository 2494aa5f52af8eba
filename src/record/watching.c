#include "record/watching.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/settings.h"

/* The innermost launcher comes first: mpirun may be running within a Slurm step. Slurm's size is
 * the step's, so that a batch script, which has a SLURM_PROCID too, is not taken for a rank. */
static const struct {
    const char *rank, *size, *job[2];
    bool needs_size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "SLURM_STEP_ID"}},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE", "SLURM_STEP_ID"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}, true},
};

static bool number_in(const char *variable, uint32_t most, uint32_t *number)
{
    const char *text = getenv(variable);
    char *end = NULL;
    unsigned long value = text ? strtoul(text, &end, 10) : 0;
    bool sound = text && end != text && !*end && value <= most;
    *number = sound ? (uint32_t)value : 0;
    return sound;
}

static uint64_t mix_in(uint64_t hash, const char *variable)
{
    for (const char *at = getenv(variable); at && *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    return hash * 31;
}

bool weir_launched_find(struct weir_launched *launched)
{
    for (size_t i = 0; i < WEIR_LEN(launchers); i++) {
        bool sized = number_in(launchers[i].size, WEIR_MAX_RANKS, &launched->size);
        if (!number_in(launchers[i].rank, WEIR_MAX_RANKS - 1, &launched->rank) ||
            (launchers[i].needs_size && !sized))
            continue;
        launched->job = mix_in(mix_in(0, launchers[i].job[0]), launchers[i].job[1]);
        return true;
    }
    *launched = (struct weir_launched){0};
    return false;
}

void weir_host_name(char host[WEIR_LONGEST_HOST + 1])
{
    if (gethostname(host, WEIR_LONGEST_HOST + 1) != 0 || !*host)
        snprintf(host, WEIR_LONGEST_HOST, "host");
    for (char *at = host; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && *at != '.')
            *at = '_';
}
