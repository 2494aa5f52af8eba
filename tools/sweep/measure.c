#include "sweep/measure.h"

#include <glib.h>
#include <stdio.h>

#include "base/error.h"

const struct weir_measure_row weir_measures[WEIR_MEASURES] = {
    {"time", "time_ns", WEIR_UNIT_NS, "Time of the whole run", true},
    {"messages", "messages", WEIR_UNIT_COUNT, "Messages received"},
    {"bytes", "bytes", WEIR_UNIT_BYTES, "Bytes received"},
    {"latency", "latency_ns", WEIR_UNIT_NS, "Median latency, one way", true},
    {"latency-p99", "latency_p99_ns", WEIR_UNIT_NS, "99th percentile of latency"},
    {"bandwidth", "bandwidth_bytes_per_s", WEIR_UNIT_BYTES_PER_S, "Bandwidth", true},
    {"rate", "messages_per_s", WEIR_UNIT_PER_S, "Messages a second"},
    {"stalls", "stalls", WEIR_UNIT_COUNT, "Times that flow control stopped a sender", true},
    {"stalled", "stalled_ns", WEIR_UNIT_NS, "Time stalled, at the worst rank"},
    {"rnr", "rnr", WEIR_UNIT_COUNT, "Sends that found no receive (RNR)"},
    {"credit-messages", "credit_messages", WEIR_UNIT_COUNT, "Credit messages"},
    {"ring-writes", "ring_writes", WEIR_UNIT_COUNT, "Messages sent by ring write"},
    {"unexpected", "unexpected", WEIR_UNIT_COUNT, "Messages that came before their receive"},
    {"unexpected-memory", "unexpected_memory_bytes", WEIR_UNIT_BYTES,
     "Unexpected messages held, at the worst rank"},
    {"receive-memory", "receive_memory_bytes", WEIR_UNIT_BYTES,
     "Receive buffers, at the worst rank", true},
    {"pinned-memory", "pinned_memory_bytes", WEIR_UNIT_BYTES, "Pinned memory, at the worst rank"},
};

static void show(struct weir_shown *shown, enum weir_measure measure)
{
    for (size_t i = 0; i < shown->count; i++)
        if (shown->measures[i] == measure)
            return;
    shown->measures[shown->count++] = measure;
}

static enum weir_status show_named(struct weir_shown *shown, const char *name,
                                   struct weir_error *error)
{
    struct weir_nearest nearest = {name};
    for (enum weir_measure measure = 0; measure < WEIR_MEASURES; measure++) {
        if (g_ascii_strcasecmp(weir_measures[measure].name, name) == 0) {
            show(shown, measure);
            return WEIR_OK;
        }
        weir_nearest_offer(&nearest, weir_measures[measure].name);
    }
    return WEIR_FAIL(error, WEIR_ERR_INVALID, "--measure: no measure '%s'; did you mean '%s'?",
                     name, nearest.best);
}

enum weir_status weir_measures_choose(char **lists, struct weir_shown *shown,
                                      struct weir_error *error)
{
    shown->count = 0;
    for (enum weir_measure measure = 0; !lists && measure < WEIR_MEASURES; measure++)
        if (weir_measures[measure].usual)
            show(shown, measure);
    for (; lists && *lists; lists++) {
        g_auto(GStrv) names = g_strsplit(*lists, ",", -1);
        for (char **name = names; *name; name++)
            if (show_named(shown, g_strstrip(*name), error) != WEIR_OK)
                return WEIR_ERR_INVALID;
    }
    return shown->count ? WEIR_OK : WEIR_FAIL(error, WEIR_ERR_INVALID, "--measure names nothing");
}

struct weir_text weir_figure_text(enum weir_unit unit, double value, bool keep_zeroes)
{
    static const char *const names[][4] = {
        [WEIR_UNIT_COUNT] = {""},
        [WEIR_UNIT_NS] = {" ns", " us", " ms", " s"},
        [WEIR_UNIT_BYTES] = {" B", " KiB", " MiB", " GiB"},
        [WEIR_UNIT_BYTES_PER_S] = {" B/s", " kB/s", " MB/s", " GB/s"},
        [WEIR_UNIT_PER_S] = {" /s", " k/s", " M/s", " G/s"},
    };
    double base = unit == WEIR_UNIT_BYTES ? 1024 : 1000;
    size_t power = 0;
    for (; value >= base && power < 3 && names[unit][power + 1]; power++)
        value /= base;
    int decimals = power == 0 || value >= 1000 ? 0 : value >= 100 ? 1 : 2;
    struct weir_text out;
    int length = snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    while (!keep_zeroes && decimals && out.text[length - 1] == '0')
        length--;
    length -= out.text[length - 1] == '.';
    g_strlcpy(out.text + length, names[unit][power], sizeof out.text - (size_t)length);
    return out;
}
