/* weir doctor: says why a job stopped. */
#include "doctor/doctor.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "console/json.h"

int weir_command_doctor(int argc, char **argv)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {WEIR_JSON_OPTION(json), {NULL}};
    const struct weir_usage usage = {
        "TRACE", "Say why a job stopped. It may have finished, been killed or still be running.", 1,
        1, options};
    if (!weir_cli_parse(&usage, &argc, &argv))
        return WEIR_EXIT_USAGE;
    struct weir_error error;
    struct weir_trace *trace = NULL;
    if (weir_cli_open_trace(argv[1], &trace, &error) != WEIR_OK)
        return weir_cli_fail(&error);

    struct weir_verdict *verdict = weir_doctor_examine(trace);
    if (json)
        weir_json_print(weir_verdict_json(verdict));
    else
        weir_verdict_print(verdict, argv[1], stdout);
    bool well = verdict->kind == WEIR_VERDICT_OK || verdict->kind == WEIR_VERDICT_RUNNING;
    weir_verdict_free(verdict);
    weir_trace_close(trace);
    return well ? WEIR_EXIT_OK : WEIR_EXIT_FINDING;
}
