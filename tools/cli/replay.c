/* weir replay: runs the core again on a trace's inputs, and compares what it does. */
#include "replay/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "console/json.h"
#include "replay/inspect.h"

static void print_json(const struct weir_replay *replay)
{
    json_object *object = json_object_new_object(), *difference = NULL;
    if (replay->diverged) {
        difference = json_object_new_object();
        weir_json_add_number(difference, "rank", replay->rank);
        weir_json_add_count(difference, "seq", replay->seq);
        weir_json_add_count(difference, "t", replay->t);
        weir_json_add_text(difference, "field", replay->field);
        weir_json_add_text(difference, "recorded", replay->recorded);
        weir_json_add_text(difference, "replayed", replay->replayed);
    }
    weir_json_add_text(object, "result", replay->diverged ? "diverged" : "same");
    weir_json_add_number(object, "ranks_replayed", replay->ranks);
    weir_json_add_number(object, "ranks_cut_short", replay->partial);
    weir_json_add_count(object, "inputs", replay->inputs);
    weir_json_add_count(object, "effects", replay->effects);
    weir_json_add(object, "difference", difference);
    weir_json_print(object);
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

static void print_stop(const struct weir_until *until, bool json)
{
    if (!json) {
        printf("stopped %s rank %u #%" PRIu64 " (%s, %s)\n", until->exact ? "at" : "next to",
               until->rank, until->seq, until->kind, weir_time_text(until->t).text);
        weir_inspect_print(until->state, stdout);
        return;
    }
    json_object *object = json_object_new_object();
    weir_json_add_text(object, "result", "stopped");
    weir_json_add_number(object, "rank", until->rank);
    weir_json_add_count(object, "seq", until->seq);
    weir_json_add_count(object, "t", until->t);
    weir_json_add_text(object, "kind", until->kind);
    weir_json_add_flag(object, "exact", until->exact);
    weir_json_add(object, "state", json_object_get(until->state));
    weir_json_print(object);
}

/* The doctor writes a record's number after a '#', so one is allowed here. */
static bool parse_place(const char *text, struct weir_until *until)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    uint64_t rank = 0;
    bool good = parts[0] && parts[1] && weir_count_parse(parts[0], &rank, NULL) == WEIR_OK &&
                weir_count_parse(parts[1] + (parts[1][0] == '#'), &until->seq, NULL) == WEIR_OK;
    until->rank = (uint32_t)rank;
    return good && rank <= UINT32_MAX && until->seq > 0;
}

int weir_command_replay(int argc, char **argv)
{
    gboolean json = FALSE;
    g_autofree char *place = NULL;
    const GOptionEntry options[] = {
        {"until", 0, 0, G_OPTION_ARG_STRING, &place,
         "Stop at this record, and print the transport's state", "RANK:SEQ"},
        WEIR_JSON_OPTION(json),
        {NULL},
    };
    const struct weir_usage usage = {
        "TRACE",
        "Drive the transport from a full trace's inputs, and report the first effect that differs.",
        1, 1, options};
    if (!weir_cli_parse(&usage, &argc, &argv))
        return WEIR_EXIT_USAGE;
    struct weir_until until = {0};
    if (place && !parse_place(place, &until))
        return weir_cli_misuse("--until takes RANK:SEQ, such as 1:250; records count from 1");
    struct weir_error error;
    struct weir_trace *trace = NULL;
    struct weir_replay replay = {0};
    bool ran = weir_cli_open_trace(argv[1], &trace, &error) == WEIR_OK &&
               (place ? weir_replay_until(trace, &until, &replay, &error)
                      : weir_replay_run(trace, &replay, &error)) == WEIR_OK;
    if (ran && until.state)
        print_stop(&until, json);
    else if (ran && json)
        print_json(&replay);
    else if (ran)
        print_text(&replay, weir_trace_info(trace)->ranks);
    bool diverged = replay.diverged && !until.state;
    json_object_put(until.state);
    weir_replay_clear(&replay);
    weir_trace_close(trace);
    return !ran ? weir_cli_fail(&error) : diverged ? WEIR_EXIT_FINDING : WEIR_EXIT_OK;
}
