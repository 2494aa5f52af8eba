/* Any bytes, as a trace, are refused with a reason or read by every command's code.
 *
 * An input is a folder's files end to end, or a packed trace, or what a packed trace unpacks to:
 * few changes to the compressed form get past zstd. Its last byte is not part of the trace. It
 * picks what runs after the doctor and replay. */
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "doctor/doctor.h"
#include "export/export.h"
#include "extract/extract.h"
#include "fuzz/fuzz.h"
#include "render/charts.h"
#include "render/machines.h"
#include "render/states.h"
#include "render/waits.h"
#include "replay/replay.h"
#include "scenario/scenario.h"
#include "trace/dump.h"
#include "trace/folder.h"
#include "trace/pack.h"
#include "view/page.h"

enum {
    SLOT = sizeof(struct weir_record),
    MAGIC_BYTES = sizeof WEIR_FILE_MAGIC - 1,
    LARGEST_SEED = 160 * 1024,
};

enum command {
    NOTHING_MORE,
    DUMP,
    DUMP_JSON,
    SEQUENCE,
    SEQUENCE_TEXT,
    CREDITS,
    WAITS,
    STATES,
    PERFETTO,
    PCAP,
    VIEW,
    EXTRACT,
    PACK,
    PACK_BLIND,
    UNTIL,
    COMMANDS,
};

static bool begins(const uint8_t *data, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(data, magic, strlen(magic)) == 0;
}

/* Where the next file begins after `at`, or the end. */
static const uint8_t *next_file(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *found =
        at < end ? memmem(at + 1, (size_t)(end - at - 1), WEIR_FILE_MAGIC, MAGIC_BYTES) : NULL;
    return found ? found : end;
}

static char *lay_out(const uint8_t *data, size_t size)
{
    const char *folder = fuzz_scratch();
    if (begins(data, size, WEIR_PACK_MAGIC)) {
        g_autofree char *frame = g_malloc(ZSTD_compressBound(size));
        size_t length = ZSTD_compress(frame, ZSTD_compressBound(size), data, size, -5);
        return fuzz_write("input.wtz", frame, length);
    }
    if (!begins(data, size, WEIR_FILE_MAGIC))
        return fuzz_write("input.wtz", data, size);
    for (const uint8_t *at = data, *end = data + size; at < end; at = next_file(at, end)) {
        g_autofree char *name = g_strdup_printf("file-%td" WEIR_FILE_SUFFIX, at - data);
        g_free(fuzz_write(name, at, (size_t)(next_file(at, end) - at)));
    }
    return g_strdup(folder);
}

static uint64_t count_records(const struct weir_trace *trace)
{
    uint64_t count = 0, t = 0;
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor)); count++) {
        g_assert_cmpuint(moment->record.t, >=, t);
        g_assert_cmpuint(moment->record.rank, <, weir_trace_info(trace)->ranks);
        g_assert_cmpint(moment->record.peer, <, weir_trace_info(trace)->ranks);
        t = moment->record.t;
    }
    weir_cursor_free(cursor);
    return count;
}

static void examine(const struct weir_trace *trace)
{
    struct weir_verdict *verdict = weir_doctor_examine(trace);
    g_assert_cmpuint(verdict->summary->len, >, 0);
    json_object_put(weir_verdict_json(verdict));
    weir_verdict_free(verdict);
}

static void replay(const struct weir_trace *trace, uint64_t stop)
{
    struct weir_error error;
    struct weir_replay result = {0};
    struct weir_until until = {0, stop};
    if (stop)
        weir_replay_until(trace, &until, &result, &error);
    else
        weir_replay_run(trace, &result, &error);
    json_object_put(until.state);
    weir_replay_clear(&result);
}

static void repack(const struct weir_trace *trace, const char *path, bool blind)
{
    struct weir_error error;
    struct weir_trace *again = NULL;
    if (weir_pack_write(trace, path, blind, &error) != WEIR_OK ||
        weir_trace_open(path, &again, &error) != WEIR_OK)
        g_error("%s", error.message);
    g_assert_cmpuint(count_records(again), ==, count_records(trace));
    weir_trace_close(again);
}

static void extract(const struct weir_trace *trace)
{
    struct weir_error error;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = weir_extract(trace, warnings, &error);
    struct weir_scenario *scenario =
        text ? weir_scenario_parse("extracted", text, strlen(text), &error) : NULL;
    if (text && !scenario)
        g_error("%s\n%s", error.message, text);
    weir_scenario_free(scenario);
}

static void run(enum command command, const struct weir_trace *trace,
                const struct weir_filter *filter)
{
    struct weir_error error;
    const char *folder = fuzz_scratch(); /* The trace's files stay open. */
    g_autofree char *path = g_build_filename(folder, "output", NULL);
    g_autoptr(GString) warning = g_string_new("");
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    const struct weir_chart_plan chart = {trace, filter};
    if (command == DUMP || command == DUMP_JSON) {
        int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        g_assert_true(weir_dump(trace, filter, command == DUMP_JSON, fd));
        close(fd);
    } else if (command == SEQUENCE || command == SEQUENCE_TEXT) {
        g_free((command == SEQUENCE ? weir_sequence_svg : weir_sequence_text)(&chart, &error));
    } else if (command == CREDITS) {
        g_free(weir_credits_svg(&chart, &error));
    } else if (command == WAITS) {
        g_free(weir_waits_dot(trace, filter));
    } else if (command == STATES) {
        g_autoptr(GPtrArray) list = weir_trace_machines(trace);
        g_free(
            weir_states_dot((const struct weir_machine **)list->pdata, list->len, trace, filter));
    } else if (command == PERFETTO || command == PCAP) {
        weir_export_save(command == PCAP ? &weir_pcap_format : &weir_perfetto_format, path, trace,
                         filter, warning, &error);
    } else if (command == VIEW) {
        g_setenv("PATH", folder, TRUE); /* Graphviz would take most of the time. */
        weir_page_write(trace, &(struct weir_page_plan){path, "input", filter, 200}, notices,
                        &error);
    } else if (command == EXTRACT) {
        extract(trace);
    } else if (command == PACK || command == PACK_BLIND) {
        repack(trace, path, command == PACK_BLIND);
    } else if (command == UNTIL) {
        replay(trace, count_records(trace) / 4 + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    g_autofree char *path = lay_out(data, size - 1);
    struct weir_error error = {0};
    struct weir_trace *trace = NULL;
    if (weir_trace_open(path, &trace, &error) != WEIR_OK) {
        g_assert_cmpint(error.status, ==, WEIR_ERR_INVALID);
        g_assert_cmpstr(error.message, !=, "");
        return 0;
    }
    struct weir_filter filter = {0};
    g_assert_cmpint(weir_filter_parse(&filter, &(struct weir_filter_words){0}, trace, &error), ==,
                    WEIR_OK);
    examine(trace);
    replay(trace, 0);
    run(data[size - 1] % COMMANDS, trace, &filter);
    weir_filter_clear(&filter);
    weir_trace_close(trace);
    return 0;
}

/* Appends a file without the empty slots that it was made with. */
static void append_trimmed(GByteArray *seed, const uint8_t *file)
{
    static const uint8_t empty[SLOT];
    struct weir_file_header header;
    memcpy(&header, file, sizeof header);
    guint start = seed->len;
    g_byte_array_append(seed, file, header.stage.offset);
    struct weir_extent *parts[] = {&header.stage, &header.tail, &header.table[0], &header.log};
    for (size_t i = 0; i < WEIR_LEN(parts); i++) {
        const uint8_t *slots = file + parts[i]->offset;
        while (parts[i]->count && memcmp(slots + (parts[i]->count - 1) * SLOT, empty, SLOT) == 0 &&
               (parts[i] != &header.tail || header.flight_from == UINT64_MAX))
            parts[i]->count--;
        parts[i]->offset = seed->len - start;
        g_byte_array_append(seed, slots, parts[i]->count * SLOT);
    }
    memcpy(seed->data + start, &header, sizeof header);
}

static void add_seed(GPtrArray *seeds, GByteArray *seed)
{
    uint8_t command = seeds->len % COMMANDS;
    if (seed->len && seed->len <= LARGEST_SEED)
        g_ptr_array_add(seeds, g_byte_array_free_to_bytes(g_byte_array_append(seed, &command, 1)));
    else
        g_byte_array_unref(seed);
}

static GByteArray *folder_seed(const char *path)
{
    GByteArray *seed = g_byte_array_new();
    g_autoptr(GPtrArray) files = weir_folder_list(path, NULL);
    for (guint i = 0; i < files->len; i++) {
        g_autoptr(GBytes) file = fuzz_read(files->pdata[i]);
        append_trimmed(seed, g_bytes_get_data(file, NULL));
    }
    return seed;
}

static GByteArray *unpacked_seed(const char *path)
{
    g_autoptr(GBytes) file = fuzz_read(path);
    GByteArray *seed = g_byte_array_set_size(g_byte_array_new(), LARGEST_SEED);
    size_t length = ZSTD_decompress(seed->data, seed->len, g_bytes_get_data(file, NULL),
                                    g_bytes_get_size(file));
    return g_byte_array_set_size(seed, ZSTD_isError(length) ? 0 : length);
}

void fuzz_sow(GPtrArray *seeds)
{
    g_auto(GStrv) folders = fuzz_files("traces/format-*/*.trace");
    g_auto(GStrv) packs = fuzz_files("{traces,traces/format-*,tests/fuzz/seeds}/*.wtz");
    for (char **path = folders; *path; path++)
        add_seed(seeds, folder_seed(*path));
    for (char **path = packs; *path; path++)
        add_seed(seeds, unpacked_seed(*path));
    add_seed(seeds, g_bytes_unref_to_array(fuzz_read(packs[0])));
}

/* Changes a few bytes without moving the rest, which would spoil every offset after them. */
static void mutate_within(uint8_t *part, size_t length, GRand *dice)
{
    size_t width = (size_t)1 << g_rand_int(dice) % 4;
    if (length >= width)
        fuzz_mutate_bytes(part + g_rand_int(dice) % (length / width) * width, width, width, dice);
}

static void mutate_slots(uint8_t *slots, size_t count, GRand *dice)
{
    /* The last records weigh most in a verdict. */
    size_t span = g_rand_boolean(dice) ? count : MIN(count, 32);
    uint8_t *slot = slots + (count - 1 - g_rand_int(dice) % span) * SLOT;
    const uint8_t *other = slots + g_rand_int(dice) % count * SLOT;
    const size_t body = offsetof(struct weir_record, body);
    const size_t kind = offsetof(struct weir_record, commit);
    switch (g_rand_int(dice) % 8) {
    case 0: /* Another record, with this one's time, rank and number. */
        memmove(slot + body, other + body, kind + 1 - body);
        break;
    case 1:
        slot[kind] = (uint8_t)(g_rand_int(dice) % (WEIR_KIND_COUNT + 1));
        break;
    case 2: /* Most words are small numbers, early in the body. */
        slot[body + g_rand_int(dice) % 8] = (uint8_t)(g_rand_int(dice) % 20);
        break;
    case 3:
        memset(slot + (size_t)(g_rand_int(dice) % 14) * 4, 0xff, g_rand_boolean(dice) ? 4 : 8);
        break;
    default:
        mutate_within(slot, SLOT, dice);
    }
}

/* `base` is where the file's offsets count from. */
static void mutate_file(uint8_t *file, uint8_t *base, size_t size, GRand *dice)
{
    struct weir_file_header header;
    memcpy(&header, file, sizeof header);
    unsigned roll = g_rand_int(dice) % 16;
    if (roll == 0) {
        mutate_within(file + MAGIC_BYTES, sizeof header - MAGIC_BYTES, dice);
        return;
    }
    struct weir_extent parts[] = {header.log, header.stage, header.tail, header.table[0]};
    struct weir_extent part = header.sections[g_rand_int(dice) % WEIR_SECTIONS];
    for (size_t i = 0, first = g_rand_int(dice); roll > 1 && i < WEIR_LEN(parts); i++)
        if (parts[(first + i) % WEIR_LEN(parts)].count)
            part = parts[(first + i) % WEIR_LEN(parts)];
    size_t room = part.offset < size ? size - part.offset : 0;
    if (roll == 1 && room)
        mutate_within(base + part.offset, MIN(part.count, room), dice);
    else if (part.count && room >= SLOT)
        mutate_slots(base + part.offset, MIN(part.count, room / SLOT), dice);
}

size_t fuzz_mutate(uint8_t *data, size_t size, size_t room, GRand *dice)
{
    uint8_t *file = NULL, *end = data + size;
    unsigned files = 0, roll = g_rand_int(dice) % 64;
    for (const uint8_t *at = data; at < end; at = next_file(at, end))
        if ((size_t)(end - at) >= sizeof(struct weir_file_header) &&
            begins(at, MAGIC_BYTES, WEIR_FILE_MAGIC) && g_rand_int(dice) % ++files == 0)
            file = data + (at - data);
    if (!file || roll == 0)
        return fuzz_mutate_bytes(data, size, room, dice);
    if (roll == 1)
        return 1 + g_rand_int(dice) % size;
    if (roll < 16)
        data[size - 1] = (uint8_t)(g_rand_int(dice) % COMMANDS);
    uint8_t *base = begins(data, size, WEIR_PACK_MAGIC) ? data : file;
    mutate_file(file, base, (size_t)(end - base), dice);
    return size;
}
