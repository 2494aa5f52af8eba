/* Forges traces record by record, with the real writer, for testing what reads them. */
#ifndef WEIR_TESTS_FORGE_H
#define WEIR_TESTS_FORGE_H

#include <glib.h>

#include "record/recorder.h"
#include "trace/trace.h"

struct weir_forge_plan {
    uint32_t ranks;
    bool simulated;       /* One file for all ranks, rather than one each. */
    const char *settings; /* "key=value", separated by spaces. The trace is full by default. */
    const char *flaw, *scenario, *about;
    const char *folder; /* By default, a new one that goes when the forge does. */
    uint64_t job;
};

struct weir_forge {
    char *folder;
    bool owns_folder;
    GPtrArray *writers;
    struct weir_recorder *rank;
};

struct weir_forge *weir_forge_new(const struct weir_forge_plan *plan);
#define WEIR_FORGE(...) weir_forge_new(&(struct weir_forge_plan){__VA_ARGS__})
/* Closes the files. Until then, the job is alive. */
void weir_forge_finish(struct weir_forge *forge);
void weir_forge_free(struct weir_forge *forge);
typedef struct weir_forge weir_forge_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(weir_forge_t, weir_forge_free)

/* A path in the forge's folder, to be freed. */
char *weir_forge_path(const struct weir_forge *forge, const char *name);
/* Sets a rank's clock, and gives its recorder. */
struct weir_recorder *weir_forge_at(struct weir_forge *forge, uint32_t rank, uint64_t t);
/* A post or an arrival: a SEND of 64 bytes on the high lane, paid for with a credit. */
struct weir_record weir_forge_message(enum weir_kind kind, int32_t peer, uint32_t number);
void weir_forge_put(struct weir_forge *forge, uint32_t rank, uint64_t t, struct weir_record record);
/* Records that say nothing, a nanosecond apart. */
void weir_forge_filler(struct weir_forge *forge, uint32_t rank, size_t count);
/* Overwrites part of one of the files. */
void weir_forge_patch(const struct weir_forge *forge, const char *name, uint64_t offset,
                      const void *bytes, size_t length);
struct weir_file_header weir_forge_header(const struct weir_forge *forge, const char *name);

/* These assert that the trace opens. The texts are to be freed. */
struct weir_trace *weir_forge_open(const char *path);
char *weir_forge_dump(const char *path, bool json);
char *weir_forge_problems(const struct weir_trace *trace);

#define WEIR_ASSERT_HAS(text, part)                                    \
    do {                                                               \
        const char *whole_ = (text);                                   \
        if (!strstr(whole_, (part)))                                   \
            g_error("expected \"%s\" in \"%.4000s\"", (part), whole_); \
    } while (0)

#endif
