#include "cli/reading.h"

#include <stdio.h>

enum weir_status weir_cli_open_trace(const char *path, struct weir_trace **trace,
                                     struct weir_error *error)
{
    enum weir_status status = weir_trace_open(path, trace, error);
    if (status != WEIR_OK)
        return status;
    for (const char *const *problem = weir_trace_info(*trace)->problems; *problem; problem++)
        fprintf(stderr, "%s: warning: %s\n", g_get_prgname(), *problem);
    return WEIR_OK;
}
