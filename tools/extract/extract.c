/* Reads a trace into a draft, and writes the draft out. The steps come from the records alone,
 * never from a scenario that the trace may carry, so a C program is extracted like any other. */
#include "extract/extract.h"

#include <inttypes.h>
#include <string.h>

#include "doctor/doctor.h"
#include "extract/draft.h"
#include "trace/output.h"

void weir_draft_remark(struct weir_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* Words from the trace must not break out of a comment. */
    struct weir_remark remark = {g_strescape(raw, "\""), 1};
    for (guint i = 0; i < draft->remarks->len; i++) {
        struct weir_remark *known = &g_array_index(draft->remarks, struct weir_remark, i);
        if (strcmp(known->text, remark.text) == 0) {
            known->count++;
            g_free(remark.text);
            return;
        }
    }
    g_array_append_val(draft->remarks, remark);
}

static void clear_remark(void *remark)
{
    g_free(((struct weir_remark *)remark)->text);
}

static void clear_firings(void *item)
{
    struct weir_firings *firings = item;
    g_free(firings->given);
    g_ptr_array_unref(firings->pinned);
}

static void begin(struct weir_draft *draft, const struct weir_trace *trace)
{
    uint32_t ranks = weir_trace_info(trace)->ranks;
    *draft = (struct weir_draft){trace, weir_scenario_new("the scenario"),
                                 g_new0(struct weir_script, ranks),
                                 g_array_new(FALSE, FALSE, sizeof(struct weir_remark)),
                                 g_array_new(FALSE, FALSE, sizeof(struct weir_firings))};
    g_array_set_clear_func(draft->remarks, clear_remark);
    g_array_set_clear_func(draft->faults, clear_firings);
    draft->scenario->ranks = ranks;
    for (uint32_t rank = 0; rank < ranks; rank++)
        weir_script_init(&draft->scripts[rank]);
}

static void clear(struct weir_draft *draft)
{
    for (uint32_t rank = 0; rank < draft->scenario->ranks; rank++)
        weir_script_clear(&draft->scripts[rank]);
    g_free(draft->scripts);
    g_array_unref(draft->remarks);
    g_array_unref(draft->faults);
    weir_scenario_free(draft->scenario);
}

/* A rank is read up to its first missing record. Gives the time of the last one read. */
static uint64_t read_records(struct weir_draft *draft)
{
    uint64_t end_ns = 0;
    struct weir_cursor *cursor = weir_cursor_new(draft->trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        struct weir_script *script = &draft->scripts[moment->record.rank];
        script->cut |= moment->record.seq != script->last_seq + 1;
        if (script->cut)
            continue;
        script->last_seq++;
        end_ns = moment->record.t;
        weir_conditions_read(draft, moment);
        weir_script_read(draft, &moment->record);
    }
    weir_cursor_free(cursor);
    return end_ns;
}

static bool read_scripts(struct weir_draft *draft, struct weir_error *error)
{
    const struct weir_trace_info *info = weir_trace_info(draft->trace);
    uint64_t end_ns = read_records(draft);
    for (uint32_t rank = 0; rank < info->ranks; rank++) {
        const struct weir_script *script = &draft->scripts[rank];
        if (script->cut && !draft->scripts[rank].steps->len) {
            weir_error_set(error, WEIR_ERR_INVALID,
                           "rank %u's first calls are no longer in the trace; record with "
                           "trace=full",
                           rank);
            return false;
        }
        if (!info->rank[rank].present)
            weir_draft_remark(draft, "this is partial: a rank's file is missing");
        else if (script->cut || info->rank[rank].facts_lost)
            weir_draft_remark(draft, "this is partial: a rank's records stop short");
        weir_script_end(draft, rank, end_ns);
    }
    return true;
}

static char *print(const struct weir_draft *draft, const struct weir_verdict *verdict,
                   GPtrArray *warnings)
{
    g_autofree char *recorded =
        weir_expectation_text(&(struct weir_expectation){verdict->kind, verdict->cause});
    g_autofree char *body = weir_scenario_print(draft->scenario);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "# The recorded run's verdict: %s\n", recorded);
    for (guint i = 0; i < draft->remarks->len; i++) {
        const struct weir_remark *remark = &g_array_index(draft->remarks, struct weir_remark, i);
        char *line = remark->count == 1
                         ? g_strdup(remark->text)
                         : g_strdup_printf("%s (%" PRIu64 " times)", remark->text, remark->count);
        g_string_append_printf(text, "# Note: %s\n", line);
        g_ptr_array_add(warnings, line);
    }
    g_string_append(text, body);
    return g_string_free(text, FALSE);
}

static char *compose(struct weir_draft *draft, GPtrArray *warnings)
{
    struct weir_verdict *verdict = weir_doctor_examine(draft->trace);
    weir_conditions_write(draft);
    if (verdict->cause == WEIR_CAUSE_CORRUPTION)
        weir_draft_remark(draft, "new pages under a buffer leave no record; if the program mapped "
                                 "any, add 'remap' there");
    /* If the program is at fault, what it left unmatched is the very thing to keep. */
    weir_pair_messages(draft, verdict->cause != WEIR_CAUSE_APPLICATION_WAIT);
    weir_fold_scripts(draft);

    struct weir_error refusal;
    g_autofree char *body = weir_scenario_print(draft->scenario);
    struct weir_scenario *parsed = weir_scenario_parse("it", body, strlen(body), &refusal);
    if (!parsed)
        weir_draft_remark(draft, "it needs editing before it will run: %s",
                          strchr(refusal.message, ' ') + 1);
    weir_scenario_free(parsed);
    char *text = print(draft, verdict, warnings);
    weir_verdict_free(verdict);
    return text;
}

char *weir_extract(const struct weir_trace *trace, GPtrArray *warnings, struct weir_error *error)
{
    if (weir_trace_info(trace)->verbs) {
        weir_error_set(error, WEIR_ERR_INVALID,
                       "this is the trace of a verbs program, and a scenario can describe only "
                       "calls to Weir's own transport; 'weir dump' shows its posts");
        return NULL;
    }
    struct weir_draft draft;
    begin(&draft, trace);
    char *text = read_scripts(&draft, error) ? compose(&draft, warnings) : NULL;
    clear(&draft);
    return text;
}

/* The first line vouches for the rest, so that an edit shows. */
static char *sign(const char *text)
{
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strdup_printf("# Written by weir extract (%.8s)\n%s", sum, text);
}

static bool is_ours(const char *path)
{
    g_autofree char *old = NULL;
    if (!g_file_get_contents(path, &old, NULL, NULL))
        return false;
    const char *rest = strchr(old, '\n');
    g_autofree char *expected = rest ? sign(rest + 1) : NULL;
    return g_strcmp0(old, expected) == 0;
}

enum weir_status weir_extract_save(const char *path, const char *text, struct weir_error *error)
{
    static const struct weir_output_kind kind = {"an extracted scenario", .is_one = is_ours};
    g_autofree char *whole = sign(text);
    return weir_output_save(&kind, path, whole, strlen(whole), error);
}
