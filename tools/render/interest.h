#ifndef WEIR_RENDER_INTEREST_H
#define WEIR_RENDER_INTEREST_H

#include "render/charts.h"
#include "render/pockets.h"

/* Of all the series, as they are at the plan's end, gives how many it has chosen: the leaking and
 * stalled first, and then the busiest. `left_out` counts the others that were ever used. */
size_t weir_series_choose(const struct weir_chart_plan *plan, const GPtrArray *all,
                          const struct weir_series **chosen, size_t room, size_t *left_out);

#endif
