/* Reading a fault from text: its name, and then key=value words. Spaces, commas and colons all
 * separate words, so that the spelling in a scenario also works unquoted on a command line. */
#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "fault/inject.h"

#define SEPARATORS " \t\r\n,:"
#define REFUSE(...) WEIR_FAIL(error, WEIR_ERR_INVALID, __VA_ARGS__)

enum key {
    RATE,
    NTH,
    AT,
    UNTIL,
    RANK,
    OWN, /* A time, spelled as the fault's row says; or a call's errno. */
    KEYS
};

static enum weir_status parse_verb(struct weir_fault *fault, const char *word,
                                   struct weir_error *error)
{
    int verb = weir_words_find(&weir_verb_words, word);
    if (verb < 0)
        return REFUSE("no fault can fail '%s'; did you mean '%s'?", word,
                      weir_words_nearest(&weir_verb_words, word));
    fault->kind = WEIR_FAULT_CALL;
    fault->verb = verb;
    fault->error = ENOMEM;
    g_strlcpy(fault->text, weir_words_name(&weir_verb_words, verb), sizeof fault->text);
    return WEIR_OK;
}

static enum weir_status parse_errno(const char *text, int *number, struct weir_error *error)
{
    for (*number = 1; *number <= EHWPOISON; ++*number)
        if (strerrorname_np(*number) && g_ascii_strcasecmp(text, strerrorname_np(*number)) == 0)
            return WEIR_OK;
    return REFUSE("'%s' is not the name of an errno, such as ENOMEM or EINVAL", text);
}

static enum weir_status parse_name(struct weir_fault *fault, const char *word,
                                   struct weir_error *error)
{
    if (g_ascii_strncasecmp(word, "ibv_", strlen("ibv_")) == 0)
        return parse_verb(fault, word, error);
    for (size_t kind = 0; kind < WEIR_FAULT_KINDS; kind++) {
        if (g_ascii_strcasecmp(word, weir_fault_rows[kind].name) == 0) {
            fault->kind = kind;
            fault->once = weir_fault_rows[kind].once;
            fault->time_ns = weir_fault_rows[kind].time_ns;
            g_strlcpy(fault->text, weir_fault_rows[kind].name, sizeof fault->text);
            return WEIR_OK;
        }
    }
    struct weir_nearest nearest = {word};
    for (size_t kind = 0; kind < WEIR_FAULT_KINDS; kind++)
        weir_nearest_offer(&nearest, weir_fault_rows[kind].name);
    return REFUSE("there is no fault '%s'; did you mean '%s'?", word, nearest.best);
}

static enum weir_status parse_rate(const char *text, double *rate, struct weir_error *error)
{
    char *end = NULL;
    *rate = g_ascii_strtod(text, &end);
    if (*end == '%') {
        *rate /= 100;
        end++;
    }
    if (*end || !(*rate > 0 && *rate <= 1))
        return REFUSE("'%s' is not a rate above 0 and at most 1, such as 0.01 or 1%%", text);
    return WEIR_OK;
}

static enum weir_status parse_value(struct weir_fault *fault, enum key key, const char *text,
                                    struct weir_error *error)
{
    if (key == RATE)
        return parse_rate(text, &fault->rate, error);
    if (key == OWN && fault->kind == WEIR_FAULT_CALL)
        return parse_errno(text, &fault->error, error);
    uint64_t *const fields[KEYS] = {[NTH] = &fault->nth,
                                    [AT] = &fault->at_ns,
                                    [UNTIL] = &fault->until_ns,
                                    [RANK] = &fault->rank,
                                    [OWN] = &fault->time_ns};
    bool count = key == NTH || key == RANK;
    enum weir_status status =
        (count ? weir_count_parse : weir_time_parse)(text, fields[key], error);
    if (status != WEIR_OK)
        return status;
    if (key == NTH && fault->nth == 0)
        return REFUSE("nth counts from 1");
    if (key == RANK && fault->rank >= WEIR_MAX_RANKS)
        return REFUSE("no job has a rank %s", text);
    if (key == OWN && fault->time_ns > 86400 * WEIR_SECOND)
        return REFUSE("'%s' is more than a day", text);
    return WEIR_OK;
}

static enum weir_status find_key(const struct weir_fault *fault, const char *word, enum key *key,
                                 const char **name, struct weir_error *error)
{
    const struct weir_fault_row *row = &weir_fault_rows[fault->kind];
    const char *own = fault->kind == WEIR_FAULT_CALL ? "errno" : row->time_key;
    const char *const names[KEYS] = {"rate", "nth", "at", "until", "rank", own};
    for (*key = 0; *key < KEYS && names[*key]; ++*key) {
        *name = names[*key];
        if (g_ascii_strcasecmp(word, *name) == 0)
            return WEIR_OK;
    }
    struct weir_nearest nearest = {word};
    for (size_t i = 0; i < KEYS && names[i]; i++)
        weir_nearest_offer(&nearest, names[i]);
    return REFUSE("fault %s has no '%s'; did you mean '%s'?", row->name, word, nearest.best);
}

/* `given` has a bit for each key so far. */
static enum weir_status parse_option(struct weir_fault *fault, char *word, unsigned *given,
                                     struct weir_error *error)
{
    char *value = word + strcspn(word, "=");
    if (*value)
        *value++ = '\0';
    enum key key = RATE;
    const char *name = NULL;
    enum weir_status status = find_key(fault, word, &key, &name, error);
    if (status != WEIR_OK)
        return status;
    if (!*value)
        return REFUSE("%s needs a value, written %s=VALUE without spaces", name, name);
    if (*given >> key & 1)
        return REFUSE("%s is given twice", name);
    *given |= 1U << key;
    size_t used = strlen(fault->text), room = sizeof fault->text - used;
    if ((size_t)snprintf(fault->text + used, room, " %s=%s", name, value) >= room)
        return REFUSE("the fault is longer than %zu characters", sizeof fault->text - 1);
    return parse_value(fault, key, value, error);
}

static enum weir_status check_sense(const struct weir_fault *fault, struct weir_error *error)
{
    if (fault->rate > 0 && fault->nth)
        return REFUSE("a fault takes rate or nth, but not both");
    if (fault->until_ns <= fault->at_ns)
        return REFUSE("until must be later than %s, or the fault can never fire",
                      weir_time_exact(fault->at_ns).text);
    return WEIR_OK;
}

static enum weir_status parse(struct weir_fault *fault, char *text, size_t *offset,
                              struct weir_error *error)
{
    char *rest = NULL, *word = strtok_r(text, SEPARATORS, &rest);
    if (!word)
        return REFUSE("a fault needs a name, as in 'drop rate=0.01'");
    *offset = word - text;
    enum weir_status status = parse_name(fault, word, error);
    unsigned given = 0;
    while (status == WEIR_OK && (word = strtok_r(NULL, SEPARATORS, &rest))) {
        *offset = word - text;
        status = parse_option(fault, word, &given, error);
        if (status == WEIR_OK)
            status = check_sense(fault, error);
    }
    return status;
}

enum weir_status weir_faults_add(struct weir_faults *faults, const char *text, size_t *offset,
                                 struct weir_error *error)
{
    size_t unwanted = 0;
    offset = offset ? offset : &unwanted;
    *offset = 0;
    if (faults->count == WEIR_MAX_FAULTS)
        return REFUSE("a run takes at most %d faults", WEIR_MAX_FAULTS);
    struct weir_fault fault = {.rank = WEIR_EVERY_RANK, .until_ns = WEIR_NEVER};
    char *copy = g_strdup(text);
    enum weir_status status = parse(&fault, copy, offset, error);
    g_free(copy);
    if (status == WEIR_OK) {
        faults->fault[faults->count++] = fault;
        faults->kinds |= 1U << fault.kind;
    }
    return status;
}
