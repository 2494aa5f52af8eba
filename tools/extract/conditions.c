/* What the workload ran under. A trace lists every setting, derived ones too, and a scenario should
 * name only those that somebody chose. A fault that fired by chance is pinned to the opportunity
 * that it took, since a simulator's chances are not a real device's. */
#include <inttypes.h>
#include <string.h>

#include "base/settings.h"
#include "extract/draft.h"
#include "fault/inject.h"
#include "launch/options.h"

/* These choose a device or a way to record, and mean nothing to a simulated run. */
static const char *const local_settings[] = {
    "nic",           "device",      "port",     "gid_index", "pkey",  "service_level",
    "traffic_class", "static_rate", "provider", "interface", "trace", "trace_dir",
    "trace_limit",   "trace_tail",  "threads",  NULL};

static uint64_t value_of(const struct weir_settings *settings, const struct weir_setting *row)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)settings + row->offset, sizeof value);
    return value;
}

static void read_settings(struct weir_draft *draft, struct weir_settings *settings)
{
    const char *text = "";
    for (uint32_t rank = 0; rank < draft->scenario->ranks; rank++) {
        const char *own = weir_trace_settings(draft->trace, rank);
        if (*text && *own && strcmp(text, own) != 0)
            weir_draft_remark(draft, "a rank had other settings than the first, and takes those");
        text = *text ? text : own;
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    weir_settings_init(settings);
    for (char **line = lines; *line; line++)
        if (**line && weir_settings_assign(settings, *line, NULL) != WEIR_OK)
            weir_draft_remark(draft, "the setting %s is unknown to this Weir", *line);
    if (weir_trace_info(draft->trace)->virtual_time || !draft->device.max_transfer)
        return;
    settings->inline_limit = MIN(settings->inline_limit, draft->device.max_inline);
    settings->read_depth = MIN(settings->read_depth, draft->device.max_read_depth);
    settings->transfer_limit = MIN(settings->transfer_limit, draft->device.max_transfer);
}

/* Names the setting unless the ones chosen so far already lead to its recorded value. */
static void choose(struct weir_draft *draft, struct weir_settings *chosen,
                   const struct weir_settings *recorded, const struct weir_setting *row)
{
    struct weir_settings resolved = *chosen;
    weir_settings_resolve(&resolved, draft->scenario->ranks, NULL);
    if (g_strv_contains(local_settings, row->name) ||
        !weir_settings_given_at(recorded, row->offset) ||
        value_of(&resolved, row) == value_of(recorded, row))
        return;
    g_autofree char *value = weir_setting_text(recorded, row);
    g_autofree char *text = g_strdup_printf("%s=%s", row->name, value);
    weir_settings_assign(chosen, text, NULL);
    weir_scenario_add(draft->scenario, WEIR_DIRECTIVE_SET, "%s", text);
}

static void write_settings(struct weir_draft *draft)
{
    struct weir_settings recorded, chosen;
    read_settings(draft, &recorded);
    weir_settings_init(&chosen);
    for (int derived = 0; derived < 2; derived++)
        for (size_t i = 0; i < weir_setting_count; i++)
            if ((weir_setting_rows[i].derived != NULL) == derived)
                choose(draft, &chosen, &recorded, &weir_setting_rows[i]);
    if (recorded.threads)
        weir_draft_remark(draft, "the calls of a rank's threads are put in one sequence");
}

static void write_flaws(struct weir_draft *draft)
{
    const struct weir_trace_info *info = weir_trace_info(draft->trace);
    g_auto(GStrv) flaws = g_strsplit(info->sections[WEIR_SECTION_FLAWS], "\n", -1);
    for (char **flaw = flaws; *flaw; flaw++) {
        if (weir_words_find(&weir_flaw_words, *flaw) >= 0)
            weir_scenario_add(draft->scenario, WEIR_DIRECTIVE_FLAW, "%s", *flaw);
        else if (**flaw)
            weir_draft_remark(draft, "the flaw %s is unknown to this Weir", *flaw);
    }
    if (info->blind)
        weir_draft_remark(draft, "a blind trace does not say which flaws were on");
}

/* Which of the rank's opportunities is the one now being taken; 0 if they leave no records. */
static uint64_t opportunity(const struct weir_script *script, enum weir_fault_kind kind)
{
    switch (kind) {
    case WEIR_FAULT_POST_ERROR:
        return script->posts + 1;
    case WEIR_FAULT_NO_BUFFER: /* A post that has failed already is not offered to it. */
        return script->posts + 1 - script->post_errors;
    case WEIR_FAULT_OOB_LOSS:
        return script->greetings_sent + 1;
    case WEIR_FAULT_OOB_REPEAT:
        return script->greetings_heard + 1;
    case WEIR_FAULT_REGISTRATION_ERROR:
        return script->registrations + 1;
    default:
        return 0;
    }
}

static struct weir_firings *firings_of(struct weir_draft *draft, const char *given)
{
    guint i = 0;
    while (i < draft->faults->len &&
           strcmp(g_array_index(draft->faults, struct weir_firings, i).given, given) != 0)
        i++;
    if (i == draft->faults->len) {
        struct weir_firings firings = {g_strdup(given), g_ptr_array_new_with_free_func(g_free)};
        g_array_append_val(draft->faults, firings);
    }
    return &g_array_index(draft->faults, struct weir_firings, i);
}

static void read_firing(struct weir_draft *draft, uint32_t rank, const char *given)
{
    struct weir_faults *faults = weir_faults_new();
    if (faults && weir_faults_add(faults, given, NULL, NULL) == WEIR_OK) {
        const struct weir_fault *fault = &faults->fault[0];
        const struct weir_fault_row *row = &weir_fault_rows[fault->kind];
        uint64_t nth = opportunity(&draft->scripts[rank], fault->kind);
        GString *pinned = g_string_new(NULL);
        if (nth)
            g_string_printf(pinned, "%s rank=%u nth=%" PRIu64, row->name, rank, nth);
        if (nth && fault->time_ns != row->time_ns)
            g_string_append_printf(pinned, " %s=%s", row->time_key,
                                   weir_time_exact(fault->time_ns).text);
        draft->scripts[rank].post_errors += fault->kind == WEIR_FAULT_POST_ERROR;
        struct weir_firings *firings = firings_of(draft, fault->text);
        if (nth && firings->pinned->len <= WEIR_MAX_FAULTS)
            g_ptr_array_add(firings->pinned, g_strdup(pinned->str));
        g_string_free(pinned, TRUE);
    } else {
        weir_draft_remark(draft, "a fault fired that the trace does not name");
    }
    weir_faults_free(faults);
}

void weir_conditions_read(struct weir_draft *draft, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    struct weir_script *script = &draft->scripts[record->rank];
    script->posts += record->kind == WEIR_KIND_POST;
    script->greetings_sent += record->kind == WEIR_KIND_OOB_SEND;
    script->greetings_heard +=
        record->kind == WEIR_KIND_OOB_RECEIVE && record->oob.news == WEIR_OOB_MESSAGE;
    script->registrations += record->kind == WEIR_KIND_NIC && record->nic.call == WEIR_NIC_REGISTER;
    if (record->kind == WEIR_KIND_OPEN)
        draft->device = record->open;
    if (record->kind == WEIR_KIND_FAULT)
        read_firing(draft, record->rank, (const char *)moment->extra);
}

static void write_faults(struct weir_draft *draft)
{
    guint room = WEIR_MAX_FAULTS - MIN(draft->faults->len, WEIR_MAX_FAULTS);
    for (guint i = 0; i < draft->faults->len; i++) {
        const struct weir_firings *firings = &g_array_index(draft->faults, struct weir_firings, i);
        guint count = firings->pinned->len;
        if (count > 0 && count - 1 <= room) {
            room -= count - 1;
            for (guint n = 0; n < count; n++)
                weir_scenario_add(draft->scenario, WEIR_DIRECTIVE_FAULT, "%s",
                                  (const char *)firings->pinned->pdata[n]);
            continue;
        }
        weir_scenario_add(draft->scenario, WEIR_DIRECTIVE_FAULT, "%s", firings->given);
        weir_draft_remark(draft, "fault '%s' is kept as it was given, and may fire elsewhere: %s",
                          firings->given,
                          count ? "it fired too often to list" : "its chances leave no records");
    }
}

static void write_seed(struct weir_draft *draft)
{
    const char *about = weir_trace_info(draft->trace)->sections[WEIR_SECTION_ABOUT];
    g_auto(GStrv) lines = g_strsplit(about, "\n", -1);
    struct weir_scenario *scenario = draft->scenario;
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "seed="))
            scenario->has_seed =
                weir_count_parse(*line + strlen("seed="), &scenario->seed, NULL) == WEIR_OK &&
                scenario->seed != 1;
}

void weir_conditions_write(struct weir_draft *draft)
{
    write_seed(draft);
    write_settings(draft);
    write_flaws(draft);
    write_faults(draft);
}
