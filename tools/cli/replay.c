/* weir replay: runs the core again on a trace's inputs, and compares what it does. */
#include "replay/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"

static void print_json(const struct weir_replay *replay)
{
    json_object *object = json_object_new_object(), *difference = NULL;
    if (replay->diverged) {
        difference = json_object_new_object();
        json_object_object_add(difference, "rank", json_object_new_int64(replay->rank));
        json_object_object_add(difference, "seq", json_object_new_uint64(replay->seq));
        json_object_object_add(difference, "t", json_object_new_uint64(replay->t));
        json_object_object_add(difference, "field",
                               replay->field ? json_object_new_string(replay->field) : NULL);
        json_object_object_add(difference, "recorded", json_object_new_string(replay->recorded));
        json_object_object_add(difference, "replayed", json_object_new_string(replay->replayed));
    }
    json_object_object_add(object, "result",
                           json_object_new_string(replay->diverged ? "diverged" : "same"));
    json_object_object_add(object, "ranks", json_object_new_int64(replay->ranks));
    json_object_object_add(object, "ranks_cut_short", json_object_new_int64(replay->partial));
    json_object_object_add(object, "inputs", json_object_new_uint64(replay->inputs));
    json_object_object_add(object, "effects", json_object_new_uint64(replay->effects));
    json_object_object_add(object, "difference", difference);
    weir_cli_print_json(object);
}

static void print_text(const struct weir_replay *replay, uint32_t ranks)
{
    if (replay->diverged) {
        printf("diverged at rank %u #%" PRIu64 " (%s)%s%s\n  recorded: %s\n  replayed: %s\n",
               replay->rank, replay->seq, weir_time_text(replay->t).text,
               replay->field ? ", in " : "", replay->field ? replay->field : "", replay->recorded,
               replay->replayed);
        return;
    }
    printf("same\nReplayed %u of %u ranks: %" PRIu64 " inputs gave the %" PRIu64
           " recorded effects.\n",
           replay->ranks, ranks, replay->inputs, replay->effects);
    if (replay->partial)
        printf("The records of %u of them stop short; each was replayed as far as it goes.\n",
               replay->partial);
}

int weir_command_replay(int argc, char **argv)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {WEIR_JSON_OPTION(json), {NULL}};
    const struct weir_usage usage = {
        "TRACE",
        "Drive the transport from a full trace's inputs, and report the first effect that differs.",
        1, 1, options};
    if (!weir_cli_parse(&usage, &argc, &argv))
        return WEIR_EXIT_USAGE;
    struct weir_error error;
    struct weir_trace *trace = NULL;
    struct weir_replay replay = {0};
    bool ran = weir_cli_open_trace(argv[1], &trace, &error) == WEIR_OK &&
               weir_replay_run(trace, &replay, &error) == WEIR_OK;
    if (ran && json)
        print_json(&replay);
    else if (ran)
        print_text(&replay, weir_trace_info(trace)->ranks);
    weir_replay_clear(&replay);
    weir_trace_close(trace);
    return !ran ? weir_cli_fail(&error) : replay.diverged ? WEIR_EXIT_FINDING : WEIR_EXIT_OK;
}
