/* A scenario: what each rank does, as plain data. Anyone may edit it, check it again and print it;
 * that is all a shrinker needs. docs/scenarios.md describes the language. */
#ifndef WEIR_SCENARIO_SCENARIO_H
#define WEIR_SCENARIO_SCENARIO_H

#include <glib.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/units.h"
#include "launch/outcome.h"
#include "scenario/choices.h"

#define WEIR_SCENARIO_MOST_RANKS UINT64_C(4096)
#define WEIR_SCENARIO_MOST_BLOCKS 16384
#define WEIR_SCENARIO_MOST_NESTING 16
#define WEIR_SCENARIO_MOST_REPEATS UINT64_C(1000000000)
#define WEIR_SCENARIO_MOST_STEPS UINT64_C(100000000000) /* Run by one rank in one block. */
#define WEIR_SCENARIO_MOST_SIZE WEIR_GIB
#define WEIR_SCENARIO_MOST_TIME (86400 * WEIR_SECOND)
#define WEIR_SCENARIO_MOST_MEMORY (4 * WEIR_GIB) /* Of all ranks' buffers at once. */
#define WEIR_SCENARIO_MOST_TEXT (64 * WEIR_MIB)
#define WEIR_SCENARIO_MOST_TAG (UINT64_MAX >> 1) /* The top match bit is the barrier's. */
#define WEIR_TAG_ANY UINT64_MAX

enum weir_step_kind {
    WEIR_STEP_SEND,
    WEIR_STEP_ISEND,
    WEIR_STEP_RECV,
    WEIR_STEP_IRECV,
    WEIR_STEP_PUT,
    WEIR_STEP_GET,
    WEIR_STEP_ATOMIC,
    WEIR_STEP_WAIT,
    WEIR_STEP_BARRIER,
    WEIR_STEP_COMPUTE,
    WEIR_STEP_POLL,
    WEIR_STEP_CONNECT,
    WEIR_STEP_CLOSE,
    WEIR_STEP_REMAP,
    WEIR_STEP_REPEAT,
    WEIR_STEP_END,
    WEIR_STEP_KINDS,
};

/* How a step is written: its name, then a peer, an amount and a tag, if it takes them. */
struct weir_step_form {
    const char *name;
    enum weir_amount {
        WEIR_AMOUNT_NONE,
        WEIR_AMOUNT_SIZE,
        WEIR_AMOUNT_TIME,
        WEIR_AMOUNT_COUNT
    } amount;
    bool peer, tag;
    bool receives; /* Its peer and tag may be `any`. */
};
extern const struct weir_step_form weir_step_forms[WEIR_STEP_KINDS];

/* A step's peer is a rank, or one of these. weir_peer_words names peer p at -1 - p. */
enum {
    WEIR_PEER_ANY = -1,
    WEIR_PEER_NEXT = -2,
    WEIR_PEER_PREV = -3,
    WEIR_PEER_OTHERS = -4,
};
extern const struct weir_words weir_peer_words;

/* Both count from 1; columns are in characters. */
struct weir_place {
    uint32_t line, column;
};

struct weir_step {
    enum weir_step_kind kind;
    int32_t peer;
    uint64_t amount; /* Bytes, nanoseconds or repeats. */
    uint64_t tag;
    struct weir_place place;
    uint32_t peer_column;
};

struct weir_block {
    bool all;
    uint32_t first, last; /* Unless `all`. */
    GArray *steps;        /* Of struct weir_step. A loop is a `repeat`, its body and an `end`. */
    struct weir_place place;
};

/* One setting, flaw or fault, as --set, --flaw or --fault would take it; or a schedule. */
struct weir_directive {
    enum weir_directive_kind {
        WEIR_DIRECTIVE_SET,
        WEIR_DIRECTIVE_FLAW,
        WEIR_DIRECTIVE_FAULT,
        WEIR_DIRECTIVE_SCHEDULE
    } kind;
    char *text;
    struct weir_place place;
};

struct weir_scenario {
    char *name; /* For messages. */
    char *text; /* What it was parsed from, in UTF-8. Whoever edits the rest sets this to NULL. */
    uint32_t ranks;
    bool has_seed;
    uint64_t seed;
    GArray *directives; /* Of struct weir_directive. */
    GArray *blocks;     /* Of struct weir_block. */
    struct weir_expectation expect;
    GArray *choices; /* Of struct weir_answer, in place of the seed; or NULL. */
};

/* An empty scenario that expects `ok`. Removing a block or a directive from its array frees it. */
struct weir_scenario *weir_scenario_new(const char *name);
void weir_scenario_free(struct weir_scenario *scenario);
/* One to edit: it has no text. */
struct weir_scenario *weir_scenario_copy(const struct weir_scenario *scenario);
WEIR_PRINTF(3)
void weir_scenario_add(struct weir_scenario *scenario, enum weir_directive_kind kind,
                       const char *format, ...);
/* The steps of every block, in place. The list is to be freed. */
GPtrArray *weir_scenario_steps(const struct weir_scenario *scenario);
/* How many sends and one-sided steps the ranks run between them. */
uint64_t weir_scenario_messages(const struct weir_scenario *scenario);

/* Both give a checked scenario, or NULL. `source` is a file or, failing that, a bundled name. */
struct weir_scenario *weir_scenario_parse(const char *name, const void *bytes, size_t length,
                                          struct weir_error *error);
struct weir_scenario *weir_scenario_load(const char *source, struct weir_error *error);

/* What no single line shows: that peers exist, loops end, and the whole is within the limits. */
bool weir_scenario_check(const struct weir_scenario *scenario, struct weir_error *error);
/* Text that parses back to the same scenario. */
char *weir_scenario_print(const struct weir_scenario *scenario);

/* Sets a "name:line:column: " error, and gives false. */
WEIR_PRINTF(4)
bool weir_scenario_refuse(const struct weir_scenario *scenario, struct weir_place place,
                          struct weir_error *error, const char *format, ...);

static inline bool weir_block_includes(const struct weir_block *block, uint32_t rank)
{
    return block->all || (block->first <= rank && rank <= block->last);
}

struct weir_bundled {
    const char *name, *text;
};
/* The files in bundled/, by name. A row of NULLs ends it. */
extern const struct weir_bundled weir_bundled_scenarios[];

#endif
