#include "exec/schedule.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "console/text.h"
#include "exec/options.h"
#include "fault/rule.h"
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
    return g_strdup_printf("rank %u's device takes answer %" PRIu64
                           ", counting from 0, to its choice number %" PRIu64 " of %s",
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
    if (g_str_equal(word, "fault"))
        return weir_exec_add_fault(plan, rest, error);
    if (g_str_equal(word, "stall"))
        return weir_exec_set_stall(plan, rest, error);
    if (g_str_equal(word, "seed")) {
        schedule->seeded = true;
        return weir_count_parse(rest, &plan->seed, error);
    }
    bool *flag = g_str_equal(word, "roce")  ? &plan->roce
                 : g_str_equal(word, "end") ? &schedule->finished
                                            : NULL;
    if (!flag)
        return REFUSE("a line begins with command, roce, stall, fault, seed, rank, check or end");
    *flag = true;
    return *rest ? REFUSE("nothing may follow '%s'", word) : WEIR_OK;
}

/* A line's words in lower case, with one space between them and none before a unit. */
static char *tidy(const char *line)
{
    g_autoptr(GArray) tokens = weir_text_split_line(&line);
    GString *words = g_string_new(NULL);
    for (guint i = 0; i < tokens->len; i++) {
        const char *word = g_array_index(tokens, struct weir_token, i).text;
        bool joins = !i || (g_ascii_isdigit(words->str[words->len - 1]) && weir_text_is_unit(word));
        g_string_append_printf(words, "%s%s", joins ? "" : " ", word);
    }
    return g_string_free(g_string_ascii_down(words), FALSE);
}

/* A command keeps its case and its quotations, so it is taken from the line as it stands. Weir
 * escapes all but ASCII there, so any other space is an editor's. */
static char *after_first_word(const char *line)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = line; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(text, g_unichar_isspace(character) ? ' ' : character);
    }
    return g_strdup(strchrnul(g_strchug(text->str), ' '));
}

static enum weir_status parse_heading(const char *word, const char *rest, struct weir_error *error)
{
    if (!g_str_equal(word, HEADING))
        return REFUSE("this is not a schedule, which begins '" HEADING " " REVISION "'");
    if (!g_str_equal(rest, REVISION))
        return REFUSE("this Weir reads schedules of revision " REVISION ", and not '%.20s'", rest);
    return WEIR_OK;
}

static enum weir_status take_line(struct weir_exec_plan *plan, const char *line,
                                  struct weir_error *error)
{
    g_autofree char *word = tidy(line);
    if (strchr(word, '\033'))
        return REFUSE("found an escape character, perhaps from a terminal's colours; remove it");
    char *rest = strchrnul(word, ' ');
    if (*rest)
        *rest++ = '\0';
    if (!*word)
        return WEIR_OK;
    if (!plan->schedule) {
        plan->schedule = weir_exec_schedule_new();
        return parse_heading(word, rest, error);
    }
    if (!g_str_equal(word, "command"))
        return parse_line(plan, word, rest, error);
    g_autofree char *command = after_first_word(line);
    return parse_command(plan->schedule, command, error);
}

enum weir_status weir_exec_schedule_load(const char *path, struct weir_exec_plan *plan,
                                         struct weir_error *error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    int problem = weir_text_read(path, LONGEST_FILE, bytes);
    if (problem == EFBIG)
        return REFUSE("%s: a schedule may be at most %s long", path,
                      weir_size_text(LONGEST_FILE).text);
    if (problem)
        return REFUSE("cannot read %s: %s", path, g_strerror(problem));
    g_autofree char *text = weir_text_decode(bytes->str, bytes->len, error);
    if (!text) {
        weir_error_prefix(error, "%s: ", path);
        return WEIR_ERR_INVALID;
    }
    plan->deterministic = true;
    char *rest = text;
    for (size_t number = 1; rest; number++) {
        if (take_line(plan, strsep(&rest, "\n"), error) != WEIR_OK) {
            weir_error_prefix(error, "%s:%zu: ", path, number);
            return WEIR_ERR_INVALID;
        }
    }
    return plan->schedule ? WEIR_OK : REFUSE("%s holds no schedule", path);
}
