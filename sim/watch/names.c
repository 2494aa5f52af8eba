/* A record has one byte for a ledger, a machine or a word. The program's own get their numbers in
 * the order in which it first uses them, and a `declare` record, which a flight trace keeps, says
 * what each stands for. Other processes will have other numbers; the reader merges them by name. */
#include <stdlib.h>
#include <string.h>

#include "watch/annotation.h"

enum {
    LONGEST_NAME = 48,
    BUCKETS = 256,
};

struct name {
    struct name *next;
    struct weir_declare_record is;
    char text[LONGEST_NAME + 1];
};

static struct {
    struct name *bucket[BUCKETS];
    unsigned used[WEIR_DECLARED_EDGE][UINT8_MAX + 1]; /* By what, and machine. */
    bool warned;
} names;

void weir_watch_names_forked(void)
{
    weir_watch_disown(&names, sizeof names);
}

static struct name **bucket_of(const struct weir_declare_record *is, const char *text)
{
    unsigned hash = ((is->machine * 31U + is->from) * 31U + is->on) * 31U + is->to;
    for (size_t i = 0; i < LONGEST_NAME && text[i]; i++)
        hash = hash * 31U + (unsigned char)text[i];
    return &names.bucket[hash % BUCKETS];
}

static const struct name *find(struct weir_declare_record is, const char *text)
{
    for (const struct name *name = *bucket_of(&is, text); name; name = name->next) {
        is.number = name->is.number;
        if (memcmp(&name->is, &is, sizeof is) == 0 && strncmp(name->text, text, LONGEST_NAME) == 0)
            return name;
    }
    return NULL;
}

static bool add(struct weir_declare_record is, const char *text)
{
    struct name *name = calloc(1, sizeof *name), **bucket = bucket_of(&is, text);
    if (!name)
        return false;
    name->is = is;
    memcpy(name->text, text, strnlen(text, LONGEST_NAME));
    name->next = *bucket;
    *bucket = name;
    struct weir_record record = weir_record_of(WEIR_KIND_DECLARE, WEIR_NO_PEER);
    record.declare = is;
    weir_watch_tell(&record, name->text, &(struct weir_keep){.extra_slots = *text != '\0'});
    return true;
}

int weir_name_number(enum weir_declarable what, uint8_t machine, const char *name)
{
    struct weir_declare_record is = {.what = what, .machine = machine};
    const char *text = name && *name ? name : "unnamed";
    const struct name *known = find(is, text);
    if (known)
        return known->is.number;
    bool credits = what == WEIR_DECLARED_CREDITS;
    unsigned *used = &names.used[credits ? WEIR_DECLARED_LEDGER : what][machine];
    unsigned first = *used + (machine ? 0 : WEIR_FIRST_DECLARED),
             width = credits ? WEIR_POCKETS : 1;
    is.number = (uint8_t)first;
    if (first + width - 1 <= WEIR_LAST_DECLARED && add(is, text)) {
        *used += width;
        return is.number;
    }
    if (!names.warned)
        weir_annotations_warn(
            "the program has too many names; the %s '%.48s' and any more go unrecorded",
            weir_words_name(&weir_declarable_words, what), text);
    names.warned = true;
    return -1;
}

const char *weir_name_text(enum weir_declarable what, uint8_t machine, uint8_t number)
{
    for (size_t i = 0; i < BUCKETS; i++)
        for (const struct name *name = names.bucket[i]; name; name = name->next)
            if (name->is.what == what && name->is.machine == machine && name->is.number == number)
                return name->text;
    return "unnamed";
}

bool weir_name_edge(uint8_t machine, uint8_t from, uint8_t on, uint8_t to, bool adding)
{
    const struct weir_declare_record is = {WEIR_DECLARED_EDGE, 0, machine, from, on, to};
    return find(is, "") || (adding && add(is, ""));
}
