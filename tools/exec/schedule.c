#include "exec/schedule.h"

#include <inttypes.h>
#include <string.h>

#include "exec/options.h"
#include "fabric/fault_rule.h"
#include "nic/hooks.h"

#define HEADING "weir-schedule"
#define REVISION "1"
#define LONGEST_FILE (16 * WEIR_MIB)
#define REFUSE(...) WEIR_FAIL(error, WEIR_ERR_INVALID, __VA_ARGS__)

struct weir_exec_schedule *weir_exec_schedule_new(void)
{
    struct weir_exec_schedule *schedule = g_new0(struct weir_exec_schedule, 1);
    schedule->decisions = g_array_new(FALSE, FALSE, sizeof(struct weir_decision));
    schedule->digests = g_array_new(FALSE, FALSE, sizeof(struct weir_digest));
    return schedule;
}

void weir_exec_schedule_free(struct weir_exec_schedule *schedule)
{
    if (!schedule)
        return;
    g_array_unref(schedule->decisions);
    g_array_unref(schedule->digests);
    g_strfreev(schedule->command);
    g_free(schedule);
}

static bool is_delay(const struct weir_decision *decision)
{
    return decision->kind == WEIR_DECISION_CALL || decision->kind == WEIR_DECISION_MESSAGE;
}

static char *name_of(const struct weir_decision *decision)
{
    if (decision->kind == WEIR_DECISION_FAULT)
        return g_strdup_printf("fault%d", decision->what + 1);
    if (decision->kind == WEIR_DECISION_MESSAGE)
        return g_strdup("message");
    return g_strdup(weir_words_name(decision->kind == WEIR_DECISION_CALL ? &weir_verb_words
                                                                         : &weir_model_choice_words,
                                    decision->what));
}

char *weir_decision_text(const struct weir_decision *decision)
{
    g_autofree char *name = name_of(decision);
    g_autofree char *answer = is_delay(decision) ? g_strdup(weir_time_exact(decision->answer).text)
                                                 : g_strdup_printf("%" PRIu64, decision->answer);
    return g_strdup_printf("rank %u %s@%" PRIu64 "=%s", decision->rank, name, decision->nth,
                           answer);
}

char *weir_decision_prose(const struct weir_decision *decision, const struct weir_faults *faults)
{
    g_autofree char *name = name_of(decision);
    if (is_delay(decision))
        return g_strdup_printf("rank %u's %s number %" PRIu64 " %s %s late", decision->rank, name,
                               decision->nth,
                               decision->kind == WEIR_DECISION_CALL ? "is made" : "arrives",
                               weir_time_text(decision->answer).text);
    if (decision->kind == WEIR_DECISION_FAULT)
        return g_strdup_printf("'%s' fires at rank %u's opportunity number %" PRIu64,
                               weir_faults_text(faults, decision->what), decision->rank,
                               decision->nth);
    return g_strdup_printf("rank %u's device takes answer %" PRIu64 " to its choice number %" PRIu64
                           " of %s",
                           decision->rank, decision->answer, decision->nth,
                           weir_words_meaning(&weir_model_choice_words, decision->what));
}

/* Quoted as for a shell, and then escaped, so that any command takes one line of ASCII. */
static void put_command(GString *text, char **argv)
{
    g_string_append(text, "command");
    for (; *argv; argv++) {
        bool plain = g_regex_match_simple("^[\\w./=:,+-]+\\z", *argv, G_REGEX_RAW, 0);
        g_autofree char *word = plain ? g_strdup(*argv) : g_shell_quote(*argv);
        g_autofree char *escaped = g_strescape(word, "\"");
        g_string_append_printf(text, " %s", escaped);
    }
    g_string_append_c(text, '\n');
}

char *weir_exec_schedule_text(const struct weir_exec_schedule *schedule,
                              const struct weir_exec_plan *plan, const char *remarks)
{
    GString *text = g_string_new(HEADING " " REVISION "\n");
    g_auto(GStrv) lines = g_strsplit(remarks ? remarks : "", "\n", -1);
    for (char **line = lines; *line; line++)
        g_string_append_printf(text, "# %s\n", *line);
    put_command(text, plan->argv);
    if (plan->roce)
        g_string_append(text, "roce\n");
    if (plan->stall_ns)
        g_string_append_printf(text, "stall %s\n", weir_time_exact(plan->stall_ns).text);
    for (size_t i = 0; i < weir_faults_count(plan->faults); i++)
        g_string_append_printf(text, "fault %s\n", weir_faults_text(plan->faults, i));
    if (schedule->seeded)
        g_string_append_printf(text, "seed %" PRIu64 "\n", plan->seed);
    for (guint i = 0; i < schedule->decisions->len; i++) {
        g_autofree char *line =
            weir_decision_text(&g_array_index(schedule->decisions, struct weir_decision, i));
        g_string_append_printf(text, "%s\n", line);
    }
    for (guint i = 0; i < schedule->digests->len; i++) {
        const struct weir_digest *digest = &g_array_index(schedule->digests, struct weir_digest, i);
        g_string_append_printf(text, "check %" PRIu64 " %#018" PRIx64 "\n", digest->calls,
                               digest->value);
    }
    return g_string_free(g_string_append(text, schedule->finished ? "end\n" : ""), FALSE);
}

static enum weir_status parse_name(const struct weir_exec_plan *plan, const char *name,
                                   struct weir_decision *decision, struct weir_error *error)
{
    const size_t counts[WEIR_DECISION_KINDS] = {
        [WEIR_DECISION_CALL] = weir_verb_words.count,
        [WEIR_DECISION_MESSAGE] = 1,
        [WEIR_DECISION_DEVICE] = weir_model_choice_words.count,
        [WEIR_DECISION_FAULT] = weir_faults_count(plan->faults)};
    for (decision->kind = 0; decision->kind < WEIR_DECISION_KINDS; decision->kind++) {
        for (decision->what = 0; decision->what < counts[decision->kind]; decision->what++) {
            g_autofree char *candidate = name_of(decision);
            if (g_ascii_strcasecmp(name, candidate) == 0)
                return WEIR_OK;
        }
    }
    return REFUSE("'%s' is not a verb, 'message', a choice of the device or a fault listed above",
                  name);
}

static enum weir_status parse_decision(struct weir_exec_plan *plan, const char *text,
                                       struct weir_error *error)
{
    g_auto(GStrv) parts = g_regex_split_simple("^(\\d{1,9})\\s+([\\w-]+)@(\\d+)=(.+)$", text, 0, 0);
    if (g_strv_length(parts) < 5)
        return REFUSE("a choice is written as in 'rank 1 ibv_post_recv@3=100us'");
    struct weir_decision decision = {(uint32_t)g_ascii_strtoull(parts[1], NULL, 10)};
    if (parse_name(plan, parts[2], &decision, error) != WEIR_OK ||
        weir_count_parse(parts[3], &decision.nth, error) != WEIR_OK ||
        (is_delay(&decision) ? weir_time_parse : weir_count_parse)(parts[4], &decision.answer,
                                                                   error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    GArray *decisions = plan->schedule->decisions;
    if (!decision.nth || decision.answer > 3600 * WEIR_SECOND)
        return REFUSE("choices count from 1, and nothing is more than an hour late");
    if (decisions->len == WEIR_MAX_DECISIONS)
        return REFUSE("a schedule holds at most %d choices", WEIR_MAX_DECISIONS);
    if (decision.answer)
        g_array_append_val(decisions, decision);
    return WEIR_OK;
}

static enum weir_status parse_digest(struct weir_exec_schedule *schedule, const char *text,
                                     struct weir_error *error)
{
    g_auto(GStrv) parts = g_strsplit(text, " ", 2);
    struct weir_digest digest;
    GArray *digests = schedule->digests;
    if (g_strv_length(parts) != 2 || weir_count_parse(parts[0], &digest.calls, NULL) != WEIR_OK ||
        weir_count_parse(parts[1], &digest.value, NULL) != WEIR_OK || !digest.calls ||
        (digests->len &&
         g_array_index(digests, struct weir_digest, digests->len - 1).calls >= digest.calls))
        return REFUSE("a check is a number of calls, higher than the last, and their digest");
    g_array_append_val(digests, digest);
    return WEIR_OK;
}

static enum weir_status parse_command(struct weir_exec_schedule *schedule, const char *text,
                                      struct weir_error *error)
{
    g_autofree char *line = g_strcompress(text);
    g_clear_pointer(&schedule->command, g_strfreev);
    return g_shell_parse_argv(line, NULL, &schedule->command, NULL)
               ? WEIR_OK
               : REFUSE("the command is empty, or a quotation is not closed");
}

static enum weir_status parse_line(struct weir_exec_plan *plan, const char *word, const char *rest,
                                   struct weir_error *error)
{
    struct weir_exec_schedule *schedule = plan->schedule;
    if (g_str_equal(word, "rank"))
        return parse_decision(plan, rest, error);
    if (g_str_equal(word, "check"))
        return parse_digest(schedule, rest, error);
    if (g_str_equal(word, "command"))
        return parse_command(schedule, rest, error);
    if (g_str_equal(word, "fault"))
        return weir_exec_add_fault(plan, rest, error);
    if (g_str_equal(word, "stall"))
        return weir_exec_set_stall(plan, rest, error);
    if (g_str_equal(word, "seed")) {
        schedule->seeded = true;
        return weir_count_parse(rest, &plan->seed, error);
    }
    if (g_str_equal(word, "roce"))
        plan->roce = true;
    else if (g_str_equal(word, "end"))
        schedule->finished = true;
    else if (*word && *word != '#')
        return REFUSE("a line begins with command, roce, stall, fault, seed, rank, check or end");
    return WEIR_OK;
}

static char *read_text(const char *path, struct weir_error *error)
{
    FILE *file = fopen(path, "re");
    char *text = g_malloc0(LONGEST_FILE + 1);
    size_t length = file ? fread(text, 1, LONGEST_FILE, file) : 0;
    if (!file || ferror(file))
        weir_error_set(error, WEIR_ERR_INVALID, "cannot read %s: %s", path, g_strerror(errno));
    else if (length == LONGEST_FILE || !g_utf8_validate(text, (gssize)length, NULL) ||
             !g_str_has_prefix(text, HEADING " "))
        weir_error_set(error, WEIR_ERR_INVALID, "%s is not a schedule, which begins '%s %s'", path,
                       HEADING, REVISION);
    else
        error->status = WEIR_OK;
    if (file)
        fclose(file);
    if (error->status != WEIR_OK)
        g_clear_pointer(&text, g_free);
    return text;
}

enum weir_status weir_exec_schedule_load(const char *path, struct weir_exec_plan *plan,
                                         struct weir_error *error)
{
    g_autofree char *text = read_text(path, error);
    if (!text)
        return WEIR_ERR_INVALID;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (!g_str_equal(g_strstrip(lines[0]), HEADING " " REVISION))
        return REFUSE("%s is '%s', and this Weir reads revision %s", path, lines[0], REVISION);
    plan->schedule = weir_exec_schedule_new();
    plan->deterministic = true;
    for (size_t i = 1; lines[i]; i++) {
        char *word = g_strstrip(lines[i]), *rest = word + strcspn(word, " \t");
        if (*rest)
            *rest++ = '\0';
        if (parse_line(plan, word, g_strchug(rest), error) != WEIR_OK) {
            weir_error_prefix(error, "%s:%zu: ", path, i + 1);
            return WEIR_ERR_INVALID;
        }
    }
    return WEIR_OK;
}
