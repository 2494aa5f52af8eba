/* The parser. A line is one statement, and its first word says which. Each function takes the words
 * it needs and gives false once it has set the error, which names the word at fault. */
#include <inttypes.h>
#include <string.h>

#include "base/settings.h"
#include "console/text.h"
#include "scenario/scenario.h"

struct parser {
    struct weir_scenario *scenario;
    struct weir_error *error;
    GArray *tokens; /* Of this line. */
    guint next;
    struct weir_place place; /* Of the word last taken. */
    GString *joined;
    uint32_t ranks_line, seed_line, expect_line;
};

#define REFUSE(p, ...) weir_scenario_refuse((p)->scenario, (p)->place, (p)->error, __VA_ARGS__)

static const char *peek(const struct parser *p)
{
    return p->next < p->tokens->len ? g_array_index(p->tokens, struct weir_token, p->next).text
                                    : NULL;
}

static const char *take(struct parser *p, const char *wanted)
{
    const struct weir_token *token = (struct weir_token *)p->tokens->data + p->next;
    if (!peek(p)) {
        p->place.column = token[-1].column + (uint32_t)g_utf8_strlen(token[-1].text, -1);
        REFUSE(p, "expected %s after '%.64s'", wanted, token[-1].text);
        return NULL;
    }
    p->next++;
    p->place.column = token->column;
    return token->text;
}

/* Takes "64 KiB" or "after=5 us" as one word. The result lasts until the next call. */
static const char *take_with_unit(struct parser *p, const char *wanted)
{
    const char *word = take(p, wanted);
    if (!word || !g_ascii_isdigit(word[strlen(word) - 1]) || !peek(p) ||
        !weir_text_is_unit(peek(p)))
        return word;
    g_string_printf(p->joined, "%s%s", word, peek(p));
    p->next++;
    return p->joined->str;
}

/* For a failure that another module has put into words. */
static bool check(struct parser *p, enum weir_status status, const struct weir_error *reason)
{
    return status == WEIR_OK || REFUSE(p, "%s", reason->message);
}

static bool read_count(struct parser *p, const char *word, const char *what, uint64_t most,
                       uint64_t *count)
{
    struct weir_error reason;
    return word && check(p, weir_count_parse(word, count, &reason), &reason) &&
           (*count <= most || REFUSE(p, "%s may be at most %" PRIu64, what, most));
}

static bool take_count(struct parser *p, const char *what, uint64_t most, uint64_t *count)
{
    return read_count(p, take(p, what), what, most, count);
}

static bool take_amount(struct parser *p, enum weir_amount kind, uint64_t *amount)
{
    if (kind == WEIR_AMOUNT_COUNT)
        return take_count(p, "a number of repeats", WEIR_SCENARIO_MOST_REPEATS, amount);
    struct weir_error reason;
    const char *word = take_with_unit(p, kind == WEIR_AMOUNT_SIZE ? "a size" : "a time");
    if (!word)
        return false;
    if (kind == WEIR_AMOUNT_SIZE)
        return check(p, weir_size_parse(word, amount, &reason), &reason) &&
               (*amount <= WEIR_SCENARIO_MOST_SIZE ||
                REFUSE(p, "a size may be at most %s",
                       weir_size_text(WEIR_SCENARIO_MOST_SIZE).text));
    return check(p, weir_time_parse(word, amount, &reason), &reason) &&
           (*amount <= WEIR_SCENARIO_MOST_TIME ||
            REFUSE(p, "a time may be at most %s", weir_time_text(WEIR_SCENARIO_MOST_TIME).text));
}

/* The word's place in the vocabulary, or -1. */
static int take_word(struct parser *p, const struct weir_words *words)
{
    g_autofree char *wanted = g_strconcat("a ", words->name, NULL);
    const char *word = take(p, wanted);
    int found = word ? weir_words_find(words, word) : -1;
    if (word && found < 0)
        REFUSE(p, "no %s '%.64s'; did you mean '%s'?", words->name, word,
               weir_words_nearest(words, word));
    return found;
}

static bool take_peer(struct parser *p, struct weir_step *step)
{
    uint64_t rank = 0;
    if (peek(p) && (g_ascii_isdigit(*peek(p)) || *peek(p) == '-')) {
        if (!take_count(p, "a rank", WEIR_SCENARIO_MOST_RANKS - 1, &rank))
            return false;
        step->peer = (int32_t)rank;
    } else {
        int word = take_word(p, &weir_peer_words);
        if (word < 0)
            return false;
        step->peer = -1 - word;
    }
    step->peer_column = p->place.column;
    return step->peer != WEIR_PEER_ANY || weir_step_forms[step->kind].receives ||
           REFUSE(p, "only a receive may say 'any'; did you mean 'others'?");
}

static bool take_tag(struct parser *p, struct weir_step *step)
{
    const char *word = take(p, "a tag");
    if (g_ascii_strncasecmp(word, "tag=", 4) != 0)
        return REFUSE(p, "did not expect '%.64s'; only 'tag=N' may follow the size", word);
    if (g_ascii_strcasecmp(word + 4, "any") != 0)
        return read_count(p, word + 4, "a tag", WEIR_SCENARIO_MOST_TAG, &step->tag);
    step->tag = WEIR_TAG_ANY;
    return weir_step_forms[step->kind].receives || REFUSE(p, "only a receive may say 'tag=any'");
}

static bool parse_step(struct parser *p, enum weir_step_kind kind)
{
    const struct weir_step_form *form = &weir_step_forms[kind];
    GArray *blocks = p->scenario->blocks;
    if (blocks->len == 0)
        return REFUSE(p, "'%s' belongs to no rank; put a line such as 'rank all:' before it",
                      form->name);
    struct weir_step step = {kind, .place = p->place};
    bool parsed = (!form->peer || take_peer(p, &step)) &&
                  (!form->amount || take_amount(p, form->amount, &step.amount)) &&
                  (!form->tag || !peek(p) || take_tag(p, &step));
    g_array_append_val(g_array_index(blocks, struct weir_block, blocks->len - 1).steps, step);
    return parsed;
}

/* "2", "1-3" or "1 - 3". */
static bool take_range(struct parser *p, struct weir_block *block)
{
    const char *word = take(p, "'all', a rank or a range such as 1-3");
    if (!word)
        return false;
    g_string_assign(p->joined, word);
    for (; peek(p) && (*peek(p) == '-' || g_str_has_suffix(p->joined->str, "-")); p->next++)
        g_string_append(p->joined, peek(p));
    if ((block->all = g_ascii_strcasecmp(p->joined->str, "all") == 0))
        return true;
    g_auto(GStrv) ends = g_strsplit(p->joined->str, "-", 2);
    uint64_t first = 0, last = 0;
    if (weir_count_parse(ends[0], &first, NULL) != WEIR_OK ||
        weir_count_parse(ends[1] ? ends[1] : ends[0], &last, NULL) != WEIR_OK || first > last)
        return REFUSE(p, "'%.64s' is not 'all', a rank or a range such as 1-3", p->joined->str);
    block->first = (uint32_t)first;
    block->last = (uint32_t)last;
    return last < WEIR_SCENARIO_MOST_RANKS ||
           REFUSE(p, "a rank may be at most %" PRIu64, WEIR_SCENARIO_MOST_RANKS - 1);
}

static bool parse_statement(struct parser *p);

static bool parse_rank(struct parser *p)
{
    struct weir_block block = {0};
    if (p->scenario->blocks->len == WEIR_SCENARIO_MOST_BLOCKS)
        return REFUSE(p, "a scenario may have at most %d blocks", WEIR_SCENARIO_MOST_BLOCKS);
    bool starts_line = p->next == 1;
    if (!take_range(p, &block))
        return false;
    block.place = p->place;
    block.steps = g_array_new(FALSE, FALSE, sizeof(struct weir_step));
    g_array_append_val(p->scenario->blocks, block);
    return !starts_line || !peek(p) || !g_ascii_isalpha(*peek(p)) || parse_statement(p);
}

static bool only_once(struct parser *p, uint32_t *line, const char *keyword)
{
    if (*line)
        return REFUSE(p, "'%s' was already given on line %u", keyword, *line);
    *line = p->place.line;
    return true;
}

static bool parse_ranks(struct parser *p)
{
    uint64_t ranks = 0;
    if (!only_once(p, &p->ranks_line, "ranks") ||
        !take_count(p, "the number of ranks", WEIR_SCENARIO_MOST_RANKS, &ranks))
        return false;
    p->scenario->ranks = (uint32_t)ranks;
    return ranks > 0 || REFUSE(p, "a scenario needs at least one rank");
}

static bool parse_seed(struct parser *p)
{
    p->scenario->has_seed = true;
    return only_once(p, &p->seed_line, "seed") &&
           take_count(p, "a seed", UINT64_MAX, &p->scenario->seed);
}

static bool parse_expect(struct parser *p)
{
    int verdict = only_once(p, &p->expect_line, "expect") ? take_word(p, &weir_verdict_words) : -1;
    int cause = verdict >= 0 && peek(p) ? take_word(p, &weir_cause_words) : WEIR_CAUSE_NONE;
    if (verdict < 0 || cause < 0)
        return false;
    p->scenario->expect = (struct weir_expectation){verdict, cause};
    return true;
}

static void add_directive(struct parser *p, enum weir_directive_kind kind, const char *text)
{
    struct weir_directive directive = {kind, g_strdup(text), p->place};
    g_array_append_val(p->scenario->directives, directive);
}

static bool parse_set(struct parser *p)
{
    struct weir_settings trial;
    struct weir_error reason;
    weir_settings_init(&trial);
    do {
        const char *word = take_with_unit(p, "KEY=VALUE");
        if (!word || !check(p, weir_settings_assign(&trial, word, &reason), &reason))
            return false;
        add_directive(p, WEIR_DIRECTIVE_SET, word);
    } while (peek(p));
    return true;
}

static bool parse_flaw(struct parser *p)
{
    int flaw = take_word(p, &weir_flaw_words);
    if (flaw >= 0)
        add_directive(p, WEIR_DIRECTIVE_FLAW, weir_words_name(&weir_flaw_words, flaw));
    return flaw >= 0;
}

/* Whether the fault can be injected depends on the NIC, so the run checks it. */
static bool parse_fault(struct parser *p)
{
    g_autoptr(GString) spec = g_string_new(take(p, "a fault"));
    struct weir_place place = p->place;
    if (spec->len == 0)
        return false;
    while (peek(p))
        g_string_append_printf(spec, " %s", take_with_unit(p, "KEY=VALUE"));
    p->place = place;
    add_directive(p, WEIR_DIRECTIVE_FAULT, g_string_ascii_down(spec)->str);
    return true;
}

static bool parse_choices(struct parser *p)
{
    struct weir_error reason;
    if (!p->scenario->choices)
        p->scenario->choices = g_array_new(FALSE, FALSE, sizeof(struct weir_answer));
    do {
        const char *word = take(p, "KIND@N=ANSWER, or none");
        if (!word || (g_ascii_strcasecmp(word, "none") != 0 &&
                      !check(p, weir_answers_parse(p->scenario->choices, word, &reason), &reason)))
            return false;
    } while (peek(p));
    return true;
}

/* With no words, it takes the default at every choice. The run checks the words. */
static bool parse_schedule(struct parser *p)
{
    g_autoptr(GString) words = g_string_new(peek(p) ? take(p, "a choice") : "");
    struct weir_place place = p->place;
    while (peek(p))
        g_string_append_printf(words, " %s", take(p, "a choice"));
    p->place = place;
    add_directive(p, WEIR_DIRECTIVE_SCHEDULE, words->str);
    return true;
}

static const struct statement {
    const char *keyword;
    bool (*parse)(struct parser *p);
} statements[] = {
    {"ranks", parse_ranks},   {"rank", parse_rank},         {"set", parse_set},
    {"seed", parse_seed},     {"flaw", parse_flaw},         {"fault", parse_fault},
    {"expect", parse_expect}, {"schedule", parse_schedule}, {"choices", parse_choices},
};

static bool parse_statement(struct parser *p)
{
    const char *word = take(p, "a statement");
    for (enum weir_step_kind kind = 0; kind < WEIR_STEP_KINDS; kind++)
        if (g_ascii_strcasecmp(word, weir_step_forms[kind].name) == 0)
            return parse_step(p, kind);
    for (size_t i = 0; i < WEIR_LEN(statements); i++)
        if (g_ascii_strcasecmp(word, statements[i].keyword) == 0)
            return statements[i].parse(p);

    struct weir_nearest nearest = {word};
    for (enum weir_step_kind kind = 0; kind < WEIR_STEP_KINDS; kind++)
        weir_nearest_offer(&nearest, weir_step_forms[kind].name);
    for (size_t i = 0; i < WEIR_LEN(statements); i++)
        weir_nearest_offer(&nearest, statements[i].keyword);
    return REFUSE(p, "unknown word '%.64s'; did you mean '%s'?", word, nearest.best);
}

/* Quoting such a word in a message would hide the cause, and might upset the terminal. */
static bool is_printable(struct parser *p)
{
    for (guint i = 0; i < p->tokens->len; i++) {
        const struct weir_token *token = &g_array_index(p->tokens, struct weir_token, i);
        p->place.column = token->column;
        for (const char *at = token->text; *at; at = g_utf8_next_char(at), p->place.column++)
            if (g_unichar_iscntrl(g_utf8_get_char(at)))
                return REFUSE(p,
                              "found the control character 0x%02x, perhaps from a terminal's "
                              "colours; remove it",
                              g_utf8_get_char(at));
    }
    return true;
}

static bool parse_lines(struct parser *p)
{
    for (const char *line = p->scenario->text; line;) {
        g_autoptr(GArray) tokens = weir_text_split_line(&line);
        p->tokens = tokens;
        p->next = 0;
        p->place.line++;
        if (!is_printable(p) || (peek(p) && !parse_statement(p)))
            return false;
        if (peek(p)) {
            const char *word = take(p, "nothing");
            return REFUSE(p, "did not expect '%.64s'; a line holds one statement", word);
        }
    }
    p->place = (struct weir_place){1, 1};
    return p->ranks_line || REFUSE(p, "a scenario needs a line such as 'ranks 2'");
}

struct weir_scenario *weir_scenario_parse(const char *name, const void *bytes, size_t length,
                                          struct weir_error *error)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    struct weir_scenario *scenario = weir_scenario_new(name);
    struct parser parser = {scenario, error, .joined = joined};
    scenario->text = weir_text_decode(bytes, length, error);
    if (!scenario->text)
        weir_error_prefix(error, "%s: ", name);
    else if (parse_lines(&parser) && weir_scenario_check(scenario, error))
        return scenario;
    weir_scenario_free(scenario);
    return NULL;
}
