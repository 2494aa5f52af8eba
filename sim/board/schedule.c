#include "board/schedule.h"

#include <string.h>

#include "base/units.h"

WEIR_DEFINE_WORDS(weir_ask_words, "choice", WEIR_BOARD_CHOICES);
WEIR_DEFINE_WORDS(weir_budget_words, "budget", WEIR_BUDGETS);

static struct weir_pick *answer_at(const struct weir_schedule *schedule, guint index)
{
    return &g_array_index(schedule->answers, struct weir_pick, index);
}

static uint32_t choose(struct weir_player *player, enum weir_ask ask, uint32_t count)
{
    struct weir_schedule *schedule = (struct weir_schedule *)player;
    uint32_t position = schedule->asked++;
    if (schedule->next == schedule->answers->len ||
        answer_at(schedule, schedule->next)->position != position)
        return 0;
    const struct weir_pick *given = answer_at(schedule, schedule->next++);
    bool fits = given->ask == ask && given->answer < count;
    schedule->fitted += fits;
    return fits ? given->answer : 0;
}

struct weir_schedule *weir_schedule_new(void)
{
    struct weir_schedule *schedule = g_new0(struct weir_schedule, 1);
    schedule->player.choose = choose;
    schedule->answers = g_array_new(FALSE, FALSE, sizeof(struct weir_pick));
    return schedule;
}

void weir_schedule_free(struct weir_schedule *schedule)
{
    if (schedule)
        g_array_unref(schedule->answers);
    g_free(schedule);
}

struct weir_player *weir_schedule_rewind(struct weir_schedule *schedule)
{
    schedule->asked = schedule->next = schedule->fitted = 0;
    return &schedule->player;
}

static enum weir_status read_number(const char *text, uint32_t most, uint32_t *number,
                                    struct weir_error *error)
{
    uint64_t value = 0;
    enum weir_status status = weir_count_parse(text, &value, error);
    if (status == WEIR_OK && value > most)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%.32s is above the limit of %u", text, most);
    *number = (uint32_t)value;
    return status;
}

enum weir_status weir_budget_parse(const char *text, uint32_t *budget, struct weir_error *error)
{
    return read_number(text, WEIR_MOST_BUDGET, budget, error);
}

static enum weir_status add_word(struct weir_schedule *schedule, char *word,
                                 struct weir_error *error)
{
    char *value = strchr(word, '=');
    if (!value)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "expected a word such as 'lose=1' or 'move@4=1', not '%.64s'", word);
    *value++ = '\0';
    char *position = strchr(word, '@');
    if (position)
        *position++ = '\0';
    const struct weir_words *words = position ? &weir_ask_words : &weir_budget_words;
    int found = weir_words_find(words, word);
    if (found < 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "no %s '%.64s'; did you mean '%s'?", words->name,
                         word, weir_words_nearest(words, word));
    if (!position)
        return weir_budget_parse(value, &schedule->budgets[found], error);

    struct weir_pick answer = {.ask = found};
    guint count = schedule->answers->len;
    if (read_number(position, UINT32_MAX, &answer.position, error) != WEIR_OK ||
        read_number(value, UINT32_MAX, &answer.answer, error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    if (count && answer_at(schedule, count - 1)->position >= answer.position)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "choice %u is out of order", answer.position);
    g_array_append_val(schedule->answers, answer);
    return WEIR_OK;
}

enum weir_status weir_schedule_add(struct weir_schedule *schedule, const char *text, size_t *offset,
                                   struct weir_error *error)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    *offset = 0;
    for (char **word = words; *word; word++) {
        size_t length = strlen(*word);
        if (length && add_word(schedule, *word, error) != WEIR_OK)
            return WEIR_ERR_INVALID;
        *offset += length + 1;
    }
    return WEIR_OK;
}

char *weir_schedule_text(const struct weir_schedule *schedule)
{
    GString *text = g_string_new(NULL);
    for (unsigned budget = 0; budget < WEIR_BUDGET_COUNT; budget++)
        if (schedule->budgets[budget])
            g_string_append_printf(text, " %s=%u", weir_words_name(&weir_budget_words, budget),
                                   schedule->budgets[budget]);
    for (guint i = 0; i < schedule->answers->len; i++) {
        const struct weir_pick *answer = answer_at(schedule, i);
        g_string_append_printf(text, " %s@%u=%u", weir_words_name(&weir_ask_words, answer->ask),
                               answer->position, answer->answer);
    }
    return g_strchug(g_string_free(text, FALSE));
}
