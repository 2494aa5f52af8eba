/* A seed gives a schedule in which hundreds of things are a little late. Written out, the schedule
 * can be cut down to the one or two that matter. */
#include "scenario/choices.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"

enum {
    ANSWERS_ON_A_LINE = 4
};

static int compare(const void *left, const void *right)
{
    const struct weir_answer *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->nth > b->nth) - (a->nth < b->nth);
}

static const struct weir_answer *find(const GArray *answers, const struct weir_answer *key)
{
    return answers->len ? bsearch(key, answers->data, answers->len, sizeof *key, compare) : NULL;
}

enum weir_status weir_answers_add(GArray *answers, struct weir_answer answer,
                                  struct weir_error *error)
{
    if (find(answers, &answer))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s@%" PRIu64 " is answered twice",
                         weir_words_name(&weir_choice_words, answer.kind), answer.nth);
    guint at = answers->len;
    while (at > 0 && compare(&g_array_index(answers, struct weir_answer, at - 1), &answer) > 0)
        at--;
    g_array_insert_val(answers, at, answer);
    return WEIR_OK;
}

enum weir_status weir_answers_parse(GArray *answers, const char *word, struct weir_error *error)
{
    g_auto(GStrv) parts = g_strsplit_set(word, "@=", 3);
    uint64_t nth = 0, answer = 0;
    if (g_strv_length(parts) != 3 || weir_count_parse(parts[1], &nth, NULL) != WEIR_OK ||
        weir_count_parse(parts[2], &answer, NULL) != WEIR_OK || nth == 0 || answer > UINT32_MAX)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "'%.64s' is not KIND@N=ANSWER, such as wire-delay@12=3; N counts from 1",
                         word);
    int kind = weir_words_find(&weir_choice_words, parts[0]);
    if (kind < 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "no choice '%.64s'; did you mean '%s'?", parts[0],
                         weir_words_nearest(&weir_choice_words, parts[0]));
    return weir_answers_add(answers, (struct weir_answer){kind, (uint32_t)answer, nth}, error);
}

void weir_answers_print(const GArray *answers, GString *out)
{
    g_string_append(out, answers->len ? "choices" : "choices none");
    for (guint i = 0; i < answers->len; i++) {
        const struct weir_answer *answer = &g_array_index(answers, struct weir_answer, i);
        g_string_append_printf(
            out, "%s %s@%" PRIu64 "=%u", i > 0 && i % ANSWERS_ON_A_LINE == 0 ? "\nchoices" : "",
            weir_words_name(&weir_choice_words, answer->kind), answer->nth, answer->answer);
    }
    g_string_append_c(out, '\n');
}

static uint32_t choose(struct weir_chooser *chooser, const struct weir_choice *choice)
{
    struct weir_script_chooser *script = (struct weir_script_chooser *)chooser;
    struct weir_answer key = {choice->kind, .nth = ++script->asked[choice->kind]};
    const struct weir_answer *found = find(script->answers, &key);
    return found ? MIN(found->answer, choice->count - 1) : 0;
}

struct weir_chooser *weir_script_chooser_init(struct weir_script_chooser *script,
                                              const GArray *answers)
{
    *script = (struct weir_script_chooser){{choose}, answers};
    return &script->chooser;
}
