/* A sweep runs one scenario for every combination of its variables' values, and measures each.
 *
 * The first variable changes fastest, and is a plot's x axis. Each combination of the others is
 * therefore a stretch of consecutive points: a series. */
#ifndef WEIR_SWEEP_SWEEP_H
#define WEIR_SWEEP_SWEEP_H

#include "launch/options.h"
#include "scenario/scenario.h"
#include "sweep/measure.h"
#include "sweep/variable.h"

struct weir_point {
    /* The doctor's words, or "refused" if the point could not start. `cause` may be NULL. */
    const char *verdict, *cause;
    char *summary;
    enum weir_status refusal; /* Why it could not start, or why this machine could not go on. */
    bool ran, ok, as_expected, simulated;
    char *trace_path; /* If it was kept. */
    struct weir_figures figures;
};

struct weir_sweep {
    const struct weir_scenario *scenario;
    const struct weir_launch_options *options;
    GPtrArray *variables; /* Of struct weir_variable. */
    struct weir_shown shown;
    uint64_t warm_up;
    bool jitter;
    const char *keep; /* A folder for the traces, or NULL. */

    /* From weir_sweep_begin(). */
    struct weir_point *points;
    size_t count;
    GHashTable *warned;
    int signal; /* What interrupted it, or 0. */
};

/* Checks all that the points share. End it either way. */
enum weir_status weir_sweep_begin(struct weir_sweep *sweep, struct weir_error *error);
void weir_sweep_run_point(struct weir_sweep *sweep, size_t index);
void weir_sweep_end(struct weir_sweep *sweep);

static inline const struct weir_variable *weir_sweep_variable(const struct weir_sweep *sweep,
                                                              size_t variable)
{
    return sweep->variables->pdata[variable];
}
const struct weir_value *weir_sweep_value(const struct weir_sweep *sweep, size_t point,
                                          size_t variable);
/* "credits=4 srq=on", from variable `first` on. To be freed. */
char *weir_sweep_label(const struct weir_sweep *sweep, size_t point, size_t first);

#endif
