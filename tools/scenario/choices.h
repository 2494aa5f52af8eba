/* A schedule written out: the answers that differ from 0, as in `choices wire-delay@12=3`. */
#ifndef WEIR_SCENARIO_CHOICES_H
#define WEIR_SCENARIO_CHOICES_H

#include <glib.h>

#include "base/error.h"
#include "fault/chooser.h"

/* Each kind is counted apart, from 1, so that removing a packet does not renumber the turns. */
struct weir_answer {
    enum weir_choice_kind kind;
    uint32_t answer;
    uint64_t nth;
};

/* Adds one to an array of them, which it keeps sorted by kind and then by number. */
enum weir_status weir_answers_add(GArray *answers, struct weir_answer answer,
                                  struct weir_error *error);
/* The same, from a word such as "wire-delay@12=3". */
enum weir_status weir_answers_parse(GArray *answers, const char *word, struct weir_error *error);
/* As `choices` lines. */
void weir_answers_print(const GArray *answers, GString *out);

/* Gives those answers, and 0 to every other choice. It needs no freeing. */
struct weir_script_chooser {
    struct weir_chooser chooser;
    const GArray *answers;
    uint64_t asked[WEIR_CHOICE_COUNT];
};
struct weir_chooser *weir_script_chooser_init(struct weir_script_chooser *script,
                                              const GArray *answers);

#endif
