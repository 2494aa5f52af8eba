#include "record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <weir/version.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/units.h"
#include "record/schema.h"

enum {
    SLOT = sizeof(struct weir_record),
    STAGE_SLOTS = 4096,
    TABLE_BLOCK_SLOTS = 4096,
    TABLE_BLOCK_BYTES = TABLE_BLOCK_SLOTS * SLOT,
    ALIGNMENT = 65536, /* A multiple of every machine's page size. */
};

/* A thread that was cancelled in here would take its caller's lock with it. */
static bool write_all(int fd, const void *bytes, size_t length, uint64_t offset)
{
    int cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    size_t done = 0;
    for (ssize_t step = 0; done < length && (step >= 0 || errno == EINTR);) {
        step = pwrite(fd, (const char *)bytes + done, length - done, (off_t)(offset + done));
        done += step > 0 ? (size_t)step : 0;
    }
    pthread_setcancelstate(cancelling, NULL);
    return done == length;
}

/* Maps disk space that is really there: touching a hole on a full disk would raise SIGBUS. */
static void *map_new_space(const struct weir_writer *writer, uint64_t offset, size_t length)
{
    static const char zeroes[ALIGNMENT];
    if (offset + length > writer->size_limit) {
        errno = EFBIG;
        return NULL;
    }
    if (fallocate(writer->fd, 0, (off_t)offset, (off_t)length) != 0)
        for (size_t done = 0; done < length; done += ALIGNMENT)
            if (!write_all(writer->fd, zeroes, ALIGNMENT, offset + done))
                return NULL;
    void *mapping =
        mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, writer->fd, (off_t)offset);
    return mapping == MAP_FAILED ? NULL : mapping;
}

static void print_section(const struct weir_writer_plan *plan, enum weir_section section, FILE *out)
{
    switch (section) {
    case WEIR_SECTION_SCHEMA:
        weir_schema_print(plan->machines, out);
        break;
    case WEIR_SECTION_SETTINGS:
        for (size_t i = 0; i < weir_setting_count && !plan->host; i++) {
            const struct weir_setting *row = &weir_setting_rows[i];
            if (row->offset == offsetof(struct weir_settings, trace_dir))
                continue; /* A trace that is passed around should not give away its owner's paths.
                           */
            fprintf(out, "%s=", row->name);
            weir_setting_print(plan->settings, row, out);
            fputc('\n', out);
        }
        break;
    case WEIR_SECTION_FLAWS:
        for (size_t flaw = 0; flaw < WEIR_FLAW_COUNT; flaw++)
            if (weir_flawed(plan->settings, flaw))
                fprintf(out, "%s\n", weir_words_name(&weir_flaw_words, flaw));
        break;
    case WEIR_SECTION_SCENARIO:
        fputs(plan->scenario ? plan->scenario : "", out);
        break;
    default:
        fprintf(out, "version=" WEIR_VERSION "\n%s", plan->about ? plan->about : "");
    }
}

/* Returns the sections' text, which follows the header, and notes where each one is. */
static char *print_sections(const struct weir_writer_plan *plan, struct weir_file_header *header,
                            size_t *length)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, length);
    if (!out)
        return NULL;
    for (enum weir_section section = 0; section < WEIR_SECTIONS; section++) {
        uint64_t start = (uint64_t)ftell(out);
        print_section(plan, section, out);
        header->sections[section] =
            (struct weir_extent){sizeof *header + start, (uint64_t)ftell(out) - start};
    }
    fclose(out);
    return text;
}

static struct weir_extent next_extent(uint64_t *end, uint64_t count, size_t item_bytes)
{
    struct weir_extent extent = {weir_round_up(*end, SLOT), count};
    *end = extent.offset + count * item_bytes;
    return extent;
}

static void lay_out(const struct weir_writer_plan *plan, struct weir_file_header *header,
                    uint64_t end)
{
    uint64_t tail_slots = UINT64_C(1) << (63 - __builtin_clzll(plan->settings->trace_tail / SLOT));
    bool full = plan->settings->trace == WEIR_TRACE_FULL;
    header->polled = next_extent(&end, plan->rank_count, sizeof(struct weir_polled));
    header->stage = next_extent(&end, full ? STAGE_SLOTS : 0, SLOT);
    header->tail = next_extent(&end, tail_slots, SLOT);
    header->table[0] = next_extent(&end, TABLE_BLOCK_SLOTS, SLOT);
    header->log.offset = weir_round_up(end, ALIGNMENT);
}

static struct weir_file_header header_for(const struct weir_writer_plan *plan)
{
    struct timespec wall = {0};
    if (!plan->virtual_time)
        clock_gettime(CLOCK_REALTIME, &wall);
    struct weir_file_header header = {
        .format_version = WEIR_FORMAT_VERSION,
        .protocol_revision = WEIR_PROTOCOL_REVISION,
        .header_bytes = sizeof header,
        .flags =
            (plan->virtual_time ? WEIR_FILE_VIRTUAL_TIME : 0) | (plan->host ? WEIR_FILE_VERBS : 0),
        .ranks = plan->ranks,
        .first_rank = plan->first_rank,
        .rank_count = plan->rank_count,
        .job = plan->job,
        .wall_ns = (uint64_t)wall.tv_sec * WEIR_SECOND + (uint64_t)wall.tv_nsec,
        .flight_from = UINT64_MAX,
    };
    memcpy(header.magic, WEIR_FILE_MAGIC, sizeof header.magic);
    return header;
}

static void *at(const struct weir_writer *writer, struct weir_extent extent)
{
    return (char *)writer->header + extent.offset;
}

static void use_stage(struct weir_writer *writer)
{
    writer->slots = at(writer, writer->header->stage);
    writer->mask = UINT64_MAX;
    writer->base = writer->header->written;
    writer->room_until = writer->base + STAGE_SLOTS;
}

static void use_tail(struct weir_writer *writer)
{
    struct weir_file_header *header = writer->header;
    header->flight_from = header->written;
    header->table[1].offset =
        weir_round_up(header->log.offset + header->log.count * SLOT, ALIGNMENT);
    writer->slots = at(writer, header->tail);
    writer->mask = header->tail.count - 1;
    writer->base = 0;
    writer->room_until = UINT64_MAX;
    writer->in_flight = true;
    writer->table_next = at(writer, header->table[0]);
    writer->table_end = writer->table_next + TABLE_BLOCK_SLOTS;
}

static bool start_file(struct weir_writer *writer, const struct weir_writer_plan *plan)
{
    struct weir_file_header header = header_for(plan);
    size_t text_length = 0;
    char *text = print_sections(plan, &header, &text_length);
    lay_out(plan, &header, sizeof header + text_length);
    writer->mapped_bytes = header.log.offset;
    writer->header = text ? map_new_space(writer, 0, writer->mapped_bytes) : NULL;
    if (writer->header) {
        memcpy(writer->header + 1, text, text_length);
        *writer->header = header;
        (header.stage.count ? use_stage : use_tail)(writer);
    }
    free(text);
    return writer->header != NULL;
}

/* A rank that restarts within one job keeps its earlier life's file, under another name. */
static enum weir_status clear_the_way(const char *path, uint64_t job, struct weir_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return WEIR_OK;
    struct weir_file_header old = {0};
    bool is_trace =
        read(fd, &old, sizeof old) > 0 && memcmp(old.magic, WEIR_FILE_MAGIC, sizeof old.magic) == 0;
    bool in_use = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    if (!is_trace || in_use)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s %s; choose another trace_dir", path,
                         is_trace ? "is being written by a running job" : "is not a Weir trace");
    char *aside = NULL;
    if (old.job == job && old.wall_ns && asprintf(&aside, "%s.earlier", path) >= 0) {
        rename(path, aside);
        free(aside);
    }
    unlink(path);
    return WEIR_OK;
}

static bool open_new(struct weir_writer *writer)
{
    writer->fd = open(writer->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return writer->fd >= 0;
}

static int name_file(struct weir_writer *writer, const struct weir_writer_plan *plan,
                     unsigned arrival)
{
    if (plan->host)
        return asprintf(&writer->path, "%s/%s-%u" WEIR_FILE_SUFFIX, plan->directory, plan->host,
                        arrival);
    if (plan->virtual_time)
        return asprintf(&writer->path, "%s/sim" WEIR_FILE_SUFFIX, plan->directory);
    return asprintf(&writer->path, "%s/rank-%u" WEIR_FILE_SUFFIX, plan->directory,
                    plan->first_rank);
}

static enum weir_status create(struct weir_writer *writer, const struct weir_writer_plan *plan,
                               struct weir_error *error)
{
    mkdir(plan->directory, 0777);
    for (unsigned arrival = 0;; arrival++) {
        free(writer->path);
        if (name_file(writer, plan, arrival) < 0) {
            writer->path = NULL;
            return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
        }
        if (!plan->host && clear_the_way(writer->path, plan->job, error) != WEIR_OK)
            return WEIR_ERR_INVALID;
        if (open_new(writer) || errno != EEXIST || !plan->host)
            break;
    }
    if (writer->fd >= 0) {
        flock(writer->fd, LOCK_EX); /* Where locks do not work, the job merely never looks alive. */
        if (start_file(writer, plan))
            return WEIR_OK;
    }
    weir_error_set(error, WEIR_ERR_SYSTEM, "cannot write the trace %s: %s", writer->path,
                   strerror(errno));
    if (writer->fd >= 0)
        unlink(writer->path);
    return WEIR_ERR_SYSTEM;
}

enum weir_status weir_writer_open(const struct weir_writer_plan *plan, struct weir_writer **writer,
                                  struct weir_error *error)
{
    *writer = calloc(1, sizeof **writer);
    if (!*writer)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    struct rlimit file_size = {RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &file_size); /* Writing past this would raise SIGXFSZ. */
    (*writer)->fd = -1;
    (*writer)->size_limit = file_size.rlim_cur;
    (*writer)->log_limit = plan->settings->trace_limit;
    enum weir_status status = create(*writer, plan, error);
    if (status != WEIR_OK) {
        weir_writer_close(*writer);
        *writer = NULL;
    }
    return status;
}

void weir_writer_close(struct weir_writer *writer)
{
    if (writer && writer->header)
        writer->header->flags |= WEIR_FILE_CLOSED;
    weir_writer_let_go(writer);
}

void weir_writer_let_go(struct weir_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->table_block_count; i++)
        munmap(writer->table_blocks[i], TABLE_BLOCK_BYTES);
    if (writer->header)
        munmap(writer->header, writer->mapped_bytes);
    if (writer->fd >= 0)
        close(writer->fd);
    free(writer->table_blocks);
    free(writer->path);
    free(writer);
}

void weir_writer_make_room(struct weir_writer *writer)
{
    struct weir_file_header *header = writer->header;
    uint64_t start = header->log.offset + header->log.count * SLOT;
    uint64_t length = (header->written - header->log.count) * SLOT;
    if (header->written * SLOT > writer->log_limit)
        writer->trouble = "it has reached trace_limit";
    else if (start + length > writer->size_limit)
        writer->trouble = "it has reached the limit on file sizes";
    else if (!write_all(writer->fd, writer->slots, length, start))
        writer->trouble =
            errno == ENOSPC || errno == EDQUOT ? "the disk is full" : "a write failed";

    if (writer->trouble) {
        use_tail(writer);
        return;
    }
    __atomic_store_n(&header->log.count, header->written, __ATOMIC_SEQ_CST);
    use_stage(writer);
}

static bool grow_table(struct weir_writer *writer)
{
    struct weir_extent *more = &writer->header->table[1];
    struct weir_record **blocks =
        reallocarray(writer->table_blocks, writer->table_block_count + 1, sizeof(void *));
    if (!blocks)
        return false;
    writer->table_blocks = blocks;
    struct weir_record *block =
        map_new_space(writer, more->offset + more->count * SLOT, TABLE_BLOCK_BYTES);
    if (!block)
        return false;
    memset(block, 0,
           TABLE_BLOCK_BYTES); /* A log write that failed half-way may have left records. */
    blocks[writer->table_block_count++] = block;
    more->count += TABLE_BLOCK_SLOTS;
    writer->table_next = block;
    writer->table_end = block + TABLE_BLOCK_SLOTS;
    return true;
}

struct weir_record *weir_writer_table_slots(struct weir_writer *writer, unsigned count)
{
    struct weir_record *slots = writer->returned[count];
    if (slots) {
        memcpy((void *)&writer->returned[count], slots->body, sizeof(void *));
        return slots;
    }
    if (writer->table_end - writer->table_next < count &&
        (writer->header->flags & WEIR_FILE_TABLE_SHORT || !grow_table(writer))) {
        writer->header->flags |= WEIR_FILE_TABLE_SHORT;
        return NULL;
    }
    writer->table_next += count;
    return writer->table_next - count;
}

/* An empty slot may hold anything, so the list runs through the slots themselves. */
void weir_writer_table_return(struct weir_writer *writer, struct weir_record *slots, unsigned count)
{
    __atomic_store_n(&slots->commit, 0, __ATOMIC_SEQ_CST);
    memcpy(slots->body, (const void *)&writer->returned[count], sizeof(void *));
    writer->returned[count] = slots;
}

struct weir_polled *weir_writer_polled(struct weir_writer *writer, uint32_t rank)
{
    struct weir_polled *words = at(writer, writer->header->polled);
    return &words[rank - writer->header->first_rank];
}
