/* When one invocation ends its half of a stalled job, the other half sees only that its peer has
 * gone. So the first leaves its verdict in the fabric's folder, and the others give the same. */
#include "exec/job.h"

#include "console/json.h"

#define VERDICT_FILE "verdict.json"

void weir_share_verdict(const struct weir_exec_job *job, const struct weir_verdict *verdict)
{
    if (!job->fabric)
        return;
    g_autofree char *path = weir_premises_path(&job->premises, VERDICT_FILE);
    json_object *object = weir_verdict_json(verdict);
    weir_json_add_count(object, "host_ns", weir_host_now_ns());
    g_file_set_contents(path, json_object_to_json_string(object), -1, NULL);
    json_object_put(object);
}

static const char *text_of(json_object *object, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(object, key));
    return text ? text : "";
}

static uint64_t number_of(json_object *object, const char *key)
{
    return json_object_get_uint64(json_object_object_get(object, key));
}

static void parse_blame(json_object *object, struct weir_verdict *verdict)
{
    json_object *processes = json_object_object_get(object, "processes");
    for (size_t i = 0; i < json_object_array_length(processes); i++) {
        json_object *item = json_object_array_get_idx(processes, i);
        struct weir_blamed_process copy = {
            (uint32_t)number_of(item, "rank"), (uint32_t)number_of(item, "pid"),
            g_strdup(text_of(item, "program")), g_strdup(text_of(item, "host"))};
        g_array_append_val(verdict->processes, copy);
    }
    json_object *qps = json_object_object_get(object, "qps");
    for (size_t i = 0; i < json_object_array_length(qps); i++) {
        json_object *item = json_object_array_get_idx(qps, i);
        struct weir_blamed_qp copy = {(uint32_t)number_of(item, "rank"),
                                      (uint32_t)number_of(item, "number")};
        g_array_append_val(verdict->qps, copy);
    }
}

static struct weir_verdict *parse(json_object *object)
{
    int cause = weir_words_find(&weir_cause_words, text_of(object, "cause"));
    struct weir_verdict *verdict = weir_verdict_new(
        weir_words_find(&weir_verdict_words, text_of(object, "verdict")), MAX(cause, 0));
    g_string_assign(verdict->summary, text_of(object, "summary"));
    json_object *ranks = json_object_object_get(object, "ranks");
    for (size_t i = 0; i < json_object_array_length(ranks); i++) {
        uint32_t rank = (uint32_t)json_object_get_int(json_object_array_get_idx(ranks, i));
        g_array_append_val(verdict->ranks, rank);
    }
    json_object *evidence = json_object_object_get(object, "evidence");
    for (size_t i = 0; i < json_object_array_length(evidence); i++) {
        json_object *item = json_object_array_get_idx(evidence, i);
        struct weir_evidence copy = {(uint32_t)number_of(item, "rank"), number_of(item, "seq"),
                                     number_of(item, "t"), g_strdup(text_of(item, "says"))};
        g_array_append_val(verdict->evidence, copy);
    }
    parse_blame(object, verdict);
    return verdict;
}

struct weir_verdict *weir_shared_verdict(const struct weir_exec_job *job)
{
    if (!job->fabric)
        return NULL;
    g_autofree char *path = weir_premises_path(&job->premises, VERDICT_FILE);
    json_object *object = json_object_from_file(path);
    bool news = object && number_of(object, "host_ns") > job->start_ns;
    struct weir_verdict *verdict = news ? parse(object) : NULL;
    json_object_put(object);
    return verdict;
}
