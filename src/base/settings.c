/* Reading and printing settings, by the table. */
#include "base/settings.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"

static uint64_t bit_of(const struct weir_setting *row)
{
    return UINT64_C(1) << (row - weir_setting_rows);
}

static struct weir_text number_text(const struct weir_setting *row, uint64_t value)
{
    if (row->type == WEIR_SETTING_SIZE)
        return weir_size_exact(value);
    if (row->type == WEIR_SETTING_TIME)
        return weir_time_exact(value);
    struct weir_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64, value);
    return out;
}

static enum weir_status parse_choice(const struct weir_setting *row, const char *text,
                                     uint64_t *value, struct weir_error *error)
{
    int found = weir_words_find(row->choices, text);
    if (found >= 0) {
        *value = (uint64_t)found;
        return WEIR_OK;
    }
    weir_error_set(error, WEIR_ERR_INVALID, "%s", row->choices->word[row->choices->count - 1].name);
    for (size_t i = row->choices->count - 1; i-- > 0;)
        weir_error_prefix(error, "%s, ", row->choices->word[i].name);
    weir_error_prefix(error, "'%s' is not one of ", text);
    return WEIR_ERR_INVALID;
}

static enum weir_status parse_number(const struct weir_setting *row, const char *text,
                                     uint64_t *value, struct weir_error *error)
{
    enum weir_status status = row->type == WEIR_SETTING_SIZE ? weir_size_parse(text, value, error)
                              : row->type == WEIR_SETTING_TIME
                                  ? weir_time_parse(text, value, error)
                                  : weir_count_parse(text, value, error);
    if (status == WEIR_OK && (*value < row->least || *value > row->most))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s is not between %s and %s", text,
                         number_text(row, row->least).text, number_text(row, row->most).text);
    return status;
}

static enum weir_status store(struct weir_settings *settings, const struct weir_setting *row,
                              const char *text, struct weir_error *error)
{
    char *field = (char *)settings + row->offset;
    if (row->type == WEIR_SETTING_TEXT) {
        if (!*text || strlen(text) >= row->most || strchr(text, '\n'))
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "needs one line of 1 to %" PRIu64 " bytes",
                             row->most - 1);
        memcpy(field, text, strlen(text) + 1);
        return WEIR_OK;
    }
    uint64_t value = 0;
    enum weir_status status = row->type == WEIR_SETTING_CHOICE
                                  ? parse_choice(row, text, &value, error)
                                  : parse_number(row, text, &value, error);
    if (status == WEIR_OK)
        memcpy(field, &value, sizeof value);
    return status;
}

static void reset(struct weir_settings *settings, const struct weir_setting *row)
{
    settings->given &= ~bit_of(row);
    memset((char *)settings + row->offset, 0, sizeof(uint64_t));
    if (row->initial)
        store(settings, row, row->initial, NULL);
}

void weir_settings_init(struct weir_settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (size_t i = 0; i < weir_setting_count; i++)
        reset(settings, &weir_setting_rows[i]);
}

struct weir_settings *weir_settings_new(void)
{
    struct weir_settings *settings = malloc(sizeof *settings);
    if (settings)
        weir_settings_init(settings);
    return settings;
}

void weir_settings_free(struct weir_settings *settings)
{
    free(settings);
}

const struct weir_setting *weir_setting_find(const char *key, struct weir_error *error)
{
    for (size_t i = 0; i < weir_setting_count; i++)
        if (strcasecmp(weir_setting_rows[i].name, key) == 0)
            return &weir_setting_rows[i];
    struct weir_nearest nearest = {key};
    for (size_t i = 0; i < weir_setting_count; i++)
        weir_nearest_offer(&nearest, weir_setting_rows[i].name);
    weir_error_set(error, WEIR_ERR_INVALID, "no setting '%s'; did you mean '%s'?", key,
                   nearest.best);
    return NULL;
}

enum weir_status weir_settings_set(struct weir_settings *settings, const char *key,
                                   const char *value, struct weir_error *error)
{
    if (!settings || !key || !value)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "a setting needs a key and a value");
    const struct weir_setting *row = weir_setting_find(key, error);
    if (!row)
        return WEIR_ERR_INVALID;
    if (row->derived && strcasecmp(value, "auto") == 0) {
        reset(settings, row);
        return WEIR_OK;
    }
    if (store(settings, row, value, error) != WEIR_OK) {
        weir_error_prefix(error, "%s: ", row->name);
        return WEIR_ERR_INVALID;
    }
    settings->given |= bit_of(row);
    return WEIR_OK;
}

enum weir_status weir_settings_assign(struct weir_settings *settings, const char *assignment,
                                      struct weir_error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "'%s' is not KEY=VALUE", assignment);
    char key[WEIR_NAME_BYTES] = "";
    sscanf(assignment, " %63[^= ]", key);
    return weir_settings_set(settings, key, equals + 1 + strspn(equals + 1, " "), error);
}

enum weir_status weir_settings_read_environment(struct weir_settings *settings,
                                                struct weir_error *error)
{
    for (size_t i = 0; i < weir_setting_count; i++) {
        char variable[WEIR_NAME_BYTES];
        snprintf(variable, sizeof variable, "WEIR_%s", weir_setting_rows[i].name);
        for (char *letter = variable; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        const char *value = getenv(variable);
        if (value && *value &&
            weir_settings_set(settings, weir_setting_rows[i].name, value, error) != WEIR_OK) {
            weir_error_prefix(error, "%s in the environment: ", variable);
            return WEIR_ERR_INVALID;
        }
    }
    return WEIR_OK;
}

void weir_settings_on_note(struct weir_settings *settings, weir_note_handler *handler, void *user)
{
    settings->on_note = handler;
    settings->note_user = user;
}

bool weir_settings_given_at(const struct weir_settings *settings, size_t offset)
{
    const struct weir_setting *row = weir_setting_rows;
    for (; row->offset != offset; row++)
        assert(row + 1 < weir_setting_rows + weir_setting_count);
    return settings->given & bit_of(row);
}

void weir_setting_print(const struct weir_settings *settings, const struct weir_setting *row,
                        FILE *out)
{
    const char *field = (const char *)settings + row->offset;
    uint64_t value = 0;
    memcpy(&value, field, sizeof value);
    if (row->derived && !(settings->given & bit_of(row)) && value == 0)
        fputs("auto", out);
    else if (row->type == WEIR_SETTING_TEXT)
        fputs(field, out);
    else if (row->type == WEIR_SETTING_CHOICE)
        fputs(weir_words_name(row->choices, value), out);
    else
        fputs(number_text(row, value).text, out);
}

enum weir_status weir_settings_add_flaw(struct weir_settings *settings, const char *name,
                                        struct weir_error *error)
{
    int flaw = weir_words_find(&weir_flaw_words, name);
    if (flaw < 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "no flaw '%s'; did you mean '%s'?", name,
                         weir_words_nearest(&weir_flaw_words, name));
    settings->flaws |= UINT64_C(1) << flaw;
    return WEIR_OK;
}
