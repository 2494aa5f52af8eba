/* Saving a finding, and telling of it.
 *
 * A saved scenario is there to be edited and kept, so no file is ever replaced, not even one of our
 * own. The same finding again is recognised by its text; another takes the next free name. */
#include "explore/finding.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "console/json.h"

static const char *flaw_of(const struct weir_scenario *scenario)
{
    for (guint i = 0; i < scenario->directives->len; i++) {
        const struct weir_directive *directive =
            &g_array_index(scenario->directives, struct weir_directive, i);
        if (directive->kind == WEIR_DIRECTIVE_FLAW)
            return directive->text;
    }
    return NULL;
}

static char *name_of(const struct weir_finding *finding)
{
    const struct weir_result *result = &finding->sighting.result;
    if (flaw_of(finding->scenario))
        return g_strdup(flaw_of(finding->scenario));
    g_autofree char *stem = g_path_get_basename(finding->scenario->name);
    if (g_str_has_suffix(stem, ".weir"))
        *strrchr(stem, '.') = '\0';
    return g_strdup_printf("%.100s-%s", stem,
                           result->verdict.cause == WEIR_CAUSE_NONE
                               ? weir_words_name(&weir_symptom_words, result->symptom)
                               : weir_words_name(&weir_cause_words, result->verdict.cause));
}

/* A run that crashes has no verdict, so its scenario expects what a mended transport will give. */
static char *text_of(struct weir_finding *finding)
{
    const struct weir_result *result = &finding->sighting.result;
    bool judged = result->symptom < WEIR_SYMPTOM_ENDLESS;
    finding->scenario->expect = judged ? result->verdict : (struct weir_expectation){0};
    g_autofree char *body = weir_scenario_print(finding->scenario);
    return g_strdup_printf("# Found by weir explore: %s.\n%s",
                           weir_words_meaning(&weir_symptom_words, result->symptom), body);
}

/* Gives 0 or an errno, which is EEXIST if the name holds something else. */
static int create(const char *path, const char *text)
{
    g_autofree char *there = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        g_file_get_contents(path, &there, NULL, NULL) && strcmp(there, text) == 0)
        return 0;
    FILE *out = fopen(path, "wx");
    if (!out)
        return errno;
    bool written = fputs(text, out) >= 0;
    int trouble = fclose(out) == 0 && written ? 0 : errno;
    if (trouble)
        unlink(path);
    return trouble;
}

char *weir_finding_write(const char *folder, const char *name, const char *suffix, const char *text,
                         struct weir_error *error)
{
    int trouble = g_mkdir_with_parents(folder, 0777) == 0 ? EEXIST : errno;
    for (unsigned number = 1; trouble == EEXIST; number++) {
        g_autofree char *file = number == 1 ? g_strdup_printf("%s.%s", name, suffix)
                                            : g_strdup_printf("%s-%u.%s", name, number, suffix);
        g_autofree char *path = g_build_filename(folder, file, NULL);
        trouble = create(path, text);
        if (!trouble)
            return g_steal_pointer(&path);
    }
    weir_error_set(error, WEIR_ERR_SYSTEM, "cannot save a finding in %s: %s", folder,
                   strerror(trouble));
    return NULL;
}

enum weir_status weir_finding_save(struct weir_finding *finding, const char *folder,
                                   struct weir_error *error)
{
    g_autofree char *name = name_of(finding), *text = text_of(finding);
    g_free(finding->path);
    finding->path = weir_finding_write(folder, name, "weir", text, error);
    return finding->path ? WEIR_OK : WEIR_ERR_SYSTEM;
}

void weir_finding_print(const struct weir_finding *finding, FILE *out)
{
    const struct weir_sighting *sighting = &finding->sighting;
    const struct weir_result *result = &sighting->result;
    g_autofree char *verdict = weir_expectation_text(&result->verdict);
    fprintf(out, "Run %" PRIu64, sighting->run);
    if (sighting->count > 1)
        fprintf(out, " and %" PRIu64 " more", sighting->count - 1);
    fprintf(out, ": %s.\n", weir_words_meaning(&weir_symptom_words, result->symptom));
    if (result->symptom < WEIR_SYMPTOM_ENDLESS)
        fprintf(out, "  %s\n", verdict);
    uint64_t messages = weir_scenario_messages(finding->scenario);
    fprintf(out, "  %s\n  It takes %u rank%s and %" PRIu64 " message%s:", result->summary,
            finding->scenario->ranks, finding->scenario->ranks == 1 ? "" : "s", messages,
            messages == 1 ? "" : "s");
    g_autofree char *text = finding->path ? NULL : weir_scenario_print(finding->scenario);
    fprintf(out, finding->path ? " weir run %s\n" : "\n%s", finding->path ? finding->path : text);
}

json_object *weir_finding_json(const struct weir_finding *finding)
{
    const struct weir_result *result = &finding->sighting.result;
    enum weir_cause cause = result->verdict.cause;
    json_object *object = json_object_new_object();
    weir_json_add_count(object, "run", finding->sighting.run);
    weir_json_add_count(object, "count", finding->sighting.count);
    weir_json_add_text(object, "symptom", weir_words_name(&weir_symptom_words, result->symptom));
    weir_json_add_text(object, "verdict",
                       weir_words_name(&weir_verdict_words, result->verdict.verdict));
    weir_json_add_text(object, "cause", cause ? weir_words_name(&weir_cause_words, cause) : NULL);
    weir_json_add_text(object, "summary", result->summary);
    weir_json_add_count(object, "rank_count", finding->scenario->ranks);
    weir_json_add_count(object, "messages", weir_scenario_messages(finding->scenario));
    weir_json_add_text(object, "scenario", finding->path);
    return object;
}

void weir_finding_clear(struct weir_finding *finding)
{
    g_clear_pointer(&finding->scenario, weir_scenario_free);
    g_clear_pointer(&finding->path, g_free);
}
