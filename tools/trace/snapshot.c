/* A snapshot of a file whose writer may still be running, taken without stopping it.
 *
 * The log never changes once written, so it is read in place. The stage, the tail and the table do,
 * so they are copied, and the header is then read again to learn how much of the copy is good. The
 * table is copied first: a fact that changes after that is in the tail, provided that the tail
 * still reaches back to when we began. If it does not, we try again. */
#include <string.h>
#include <sys/stat.h>

#include "trace/stream.h"

enum {
    ATTEMPTS = 200
};

struct snapshot {
    struct weir_source *source;
    struct weir_record *table, *copy; /* `copy` is a live file's stage and tail, end to end. */
    size_t table_slots;
};

static struct weir_file_header header_now(struct weir_source *source)
{
    struct weir_file_header header;
    struct stat about;
    weir_read_at(source->fd, &header, sizeof header, 0);
    if (fstat(source->fd, &about) == 0)
        source->size = (uint64_t)about.st_size;
    return header;
}

static struct weir_run run_in(struct weir_source *source, uint64_t offset, uint64_t slots)
{
    struct weir_extent extent = {offset, slots};
    return (struct weir_run){source->fd, offset, weir_source_clip(source, extent, WEIR_SLOT_BYTES)};
}

static struct weir_record *read_runs(const struct weir_run *runs, size_t count, size_t *slots)
{
    *slots = 0;
    for (size_t i = 0; i < count; i++)
        *slots += runs[i].slots;
    struct weir_record *records = g_new(struct weir_record, *slots + 1), *next = records;
    for (const struct weir_run *run = runs; run < runs + count; next += run++->slots)
        weir_read_at(run->fd, next, run->slots * WEIR_SLOT_BYTES, run->offset);
    return records;
}

static void copy_table(struct snapshot *snapshot, const struct weir_file_header *header)
{
    struct weir_run runs[WEIR_LEN(header->table)] = {{0}};
    for (size_t i = 0; i < WEIR_LEN(runs) && header->flight_from != UINT64_MAX; i++)
        runs[i] = run_in(snapshot->source, header->table[i].offset, header->table[i].count);
    g_free(snapshot->table);
    snapshot->table = read_runs(runs, WEIR_LEN(runs), &snapshot->table_slots);
    if (!snapshot->source->alive)
        return;
    /* A slot that reads differently twice may be torn, and its record is in the tail anyway. */
    g_autofree struct weir_record *again = read_runs(runs, WEIR_LEN(runs), &snapshot->table_slots);
    for (size_t i = 0; i < snapshot->table_slots; i++)
        if (memcmp((const char *)&snapshot->table[i], (const char *)&again[i], sizeof *again) != 0)
            snapshot->table[i].commit = 0;
}

/* The first slot of the tail that the writer has not begun to overwrite. */
static uint64_t oldest_in_tail(const struct weir_file_header *header)
{
    uint64_t kept = header->tail.count - WEIR_MIN(header->tail.count, (uint64_t)WEIR_GROUP_SLOTS);
    return WEIR_MAX(header->flight_from, header->written - WEIR_MIN(header->written, kept));
}

static void find_runs(struct weir_source *source)
{
    const struct weir_file_header *header = &source->header;
    uint64_t full = WEIR_MIN(header->written, header->flight_from);
    uint64_t logged = WEIR_MIN(full, header->log.count);
    memset(source->runs, 0, sizeof source->runs);
    source->runs[WEIR_RUN_LOG] = run_in(source, header->log.offset, logged);
    source->runs[WEIR_RUN_STAGE] =
        run_in(source, header->stage.offset, WEIR_MIN(full - logged, header->stage.count));
    source->cut |= full - logged > header->stage.count;
    source->lapped = oldest_in_tail(header) > header->flight_from;
    if (oldest_in_tail(header) >= header->written)
        return;
    uint64_t slots = header->written - oldest_in_tail(header);
    uint64_t start = oldest_in_tail(header) % header->tail.count;
    uint64_t straight = WEIR_MIN(slots, header->tail.count - start);
    source->runs[WEIR_RUN_TAIL] =
        run_in(source, header->tail.offset + start * WEIR_SLOT_BYTES, straight);
    source->runs[WEIR_RUN_TAIL_WRAPPED] = run_in(source, header->tail.offset, slots - straight);
}

/* Copies what the writer may change, and leaves the runs as offsets into that copy. */
static void copy_live_runs(struct snapshot *snapshot)
{
    struct weir_source *source = snapshot->source;
    struct weir_run *stage = &source->runs[WEIR_RUN_STAGE], *tail = &source->runs[WEIR_RUN_TAIL];
    size_t slots = 0;
    g_free(snapshot->copy);
    snapshot->copy = read_runs(stage, WEIR_RUNS - WEIR_RUN_STAGE, &slots);
    struct weir_file_header after = header_now(source);

    uint64_t overwritten = 0, tail_slots = slots - stage->slots;
    if (tail_slots)
        overwritten =
            WEIR_MIN(tail_slots, oldest_in_tail(&after) - oldest_in_tail(&source->header));
    source->lapped |= overwritten > 0;
    *tail = (struct weir_run){-1, stage->slots + overwritten, tail_slots - overwritten};
    source->runs[WEIR_RUN_TAIL_WRAPPED].slots = 0;
    stage->offset = 0;
    if (after.log.count != source->header.log.count) { /* The stage has moved to the log. */
        source->runs[WEIR_RUN_LOG].slots += stage->slots;
        stage->slots = 0;
    }
}

static bool attempt(struct snapshot *snapshot)
{
    struct weir_source *source = snapshot->source;
    struct weir_file_header before = header_now(source), *header = &source->header;
    struct weir_extent polled = {before.polled.offset, header->rank_count};
    weir_read_at(source->fd, source->polled,
                 weir_source_clip(source, polled, sizeof *source->polled) * sizeof *source->polled,
                 polled.offset);
    copy_table(snapshot, &before);

    struct weir_file_header now = header_now(source);
    header->flags = now.flags;
    header->written = now.written;
    header->flight_from = now.flight_from;
    header->log = now.log;
    find_runs(source);
    if (!source->alive)
        return true;
    copy_live_runs(snapshot);
    /* The last record before we began may not have reached the table yet. */
    return !source->lapped ||
           source->runs[WEIR_RUN_TAIL].slots >= now.written - before.written + WEIR_GROUP_SLOTS;
}

static enum weir_status move_to_spool(struct weir_run *run, const struct weir_record *records,
                                      struct weir_spool *spool, struct weir_error *error)
{
    if (!run->slots)
        return WEIR_OK;
    run->offset = spool->size;
    enum weir_status status =
        weir_spool_append(spool, records, run->slots * WEIR_SLOT_BYTES, error);
    run->fd = spool->fd;
    return status;
}

static int compare_facts(const void *left, const void *right)
{
    const struct weir_record *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->t != b->t)
        return a->t < b->t ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->seq != b->seq)
        return a->seq < b->seq ? -1 : 1;
    return (int)b->extra - (int)a->extra;
}

/* A fact's extra bytes may be kept in the slots after it. They are dropped if any is torn. */
static size_t slots_of(struct weir_record *fact, const struct weir_record *end)
{
    size_t slots = 1 + ((size_t)fact->extra + WEIR_MORE_BYTES - 1) / WEIR_MORE_BYTES;
    for (size_t i = 1; i < slots; i++) {
        if (fact + i == end || fact[i].kind != WEIR_KIND_MORE) {
            fact->extra = 0;
            return 1;
        }
    }
    return slots;
}

/* One record may have been kept for two reasons. */
static size_t rewrite_table(struct snapshot *snapshot, GPtrArray *facts)
{
    g_ptr_array_sort(facts, compare_facts);
    struct weir_record *table = g_new(struct weir_record, snapshot->table_slots + 1);
    size_t kept = 0;
    const struct weir_record *last = NULL;
    for (guint i = 0; i < facts->len; last = facts->pdata[i++]) {
        struct weir_record *fact = facts->pdata[i];
        if (last && last->rank == fact->rank && last->seq == fact->seq)
            continue;
        size_t slots = slots_of(fact, snapshot->table + snapshot->table_slots);
        memcpy(table + kept, fact, slots * sizeof *fact);
        kept += slots;
    }
    g_free(snapshot->table);
    snapshot->table = table;
    return kept;
}

/* Leaves in the table, oldest first, only the records that the tail no longer has. */
static size_t keep_older_facts(struct snapshot *snapshot)
{
    const struct weir_source *source = snapshot->source;
    uint64_t *first_in_tail = g_new0(uint64_t, source->header.rank_count);
    struct weir_stream tail;
    weir_stream_open(&tail, source, WEIR_RUN_TAIL);
    while (weir_stream_next(&tail)) {
        uint64_t *first = &first_in_tail[tail.moment.record.rank - source->header.first_rank];
        *first = *first ? *first : tail.moment.record.seq;
    }
    weir_stream_close(&tail);

    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    for (size_t i = 0; i < snapshot->table_slots; i++) {
        struct weir_record *fact = &snapshot->table[i];
        uint64_t first = weir_source_has_rank(source, fact->rank)
                             ? first_in_tail[fact->rank - source->header.first_rank]
                             : 0;
        if (fact->commit && fact->kind != WEIR_KIND_MORE && (!first || fact->seq < first))
            g_ptr_array_add(facts, fact);
    }
    g_free(first_in_tail);
    return rewrite_table(snapshot, facts);
}

enum weir_status weir_source_snapshot(struct weir_source *source, struct weir_spool *spool,
                                      struct weir_error *error)
{
    struct snapshot snapshot = {source};
    source->alive = weir_file_is_held(source->fd);
    source->blurred = true;
    for (int i = 0; i < ATTEMPTS && source->blurred; i++)
        source->blurred = !attempt(&snapshot);

    enum weir_status status = WEIR_OK;
    for (size_t i = WEIR_RUN_STAGE; source->alive && i <= WEIR_RUN_TAIL && status == WEIR_OK; i++)
        status =
            move_to_spool(&source->runs[i], snapshot.copy + source->runs[i].offset, spool, error);
    if (status == WEIR_OK && source->lapped) {
        source->runs[WEIR_RUN_TABLE].slots = keep_older_facts(&snapshot);
        status = move_to_spool(&source->runs[WEIR_RUN_TABLE], snapshot.table, spool, error);
    }
    g_free(snapshot.table);
    g_free(snapshot.copy);
    return status;
}
