/* weir info: what this machine and this build can do.
 *
 * The facts are gathered once, as JSON. The text for people is printed from that object, so the two
 * cannot disagree. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include <weir/version.h>

#include "backends/verbs/survey.h"
#include "base/units.h"
#include "cli/commands.h"
#include "console/cli.h"
#include "console/json.h"
#include "fault/fault.h"

static const char *const built[] = {
    "sim",
    "verbs",
#ifdef WEIR_HAVE_OFI
    "ofi",
#endif
};

#ifdef WEIR_HAVE_PMIX
#define HAS_PMIX true
#else
#define HAS_PMIX false
#endif

static json_object *add_named(json_object *list, const char *name, const char *help)
{
    json_object *item = weir_json_append_object(list);
    weir_json_add_text(item, "name", name);
    weir_json_add_text(item, "help", help);
    return item;
}

static void describe_port(json_object *item, const struct weir_port_survey *port)
{
    weir_json_add_count(item, "port", port->number);
    weir_json_add_text(item, "state", ibv_port_state_str(port->attributes.state));
    weir_json_add_text(item, "link", weir_port_is_ethernet(port) ? "Ethernet" : "InfiniBand");
    weir_json_add_count(item, "mtu_bytes", weir_mtu_bytes(port->attributes.active_mtu));
    weir_json_add_count(item, "lid", port->attributes.lid);
    weir_json_add_count(item, "max_message_bytes", port->attributes.max_msg_sz);
    json_object *gids = weir_json_add(item, "gids", json_object_new_array());
    for (size_t i = 0; i < port->gid_count; i++) {
        json_object *gid = weir_json_append_object(gids);
        weir_json_add_count(gid, "index", port->gids[i].index);
        weir_json_add_text(gid, "gid", weir_gid_text(&port->gids[i]).text);
    }
}

static void describe_device(json_object *item, const struct weir_device_survey *device)
{
    const struct ibv_device_attr *most = &device->attributes;
    weir_json_add_text(item, "name", device->name);
    weir_json_add_text(item, "error", device->trouble ? g_strerror(device->trouble) : NULL);
    json_object *limits = weir_json_add(item, "limits", json_object_new_object());
    weir_json_add_count(limits, "qps", most->max_qp);
    weir_json_add_count(limits, "queue_depth", most->max_qp_wr);
    weir_json_add_count(limits, "cq_depth", most->max_cqe);
    weir_json_add_count(limits, "srqs", most->max_srq);
    weir_json_add_count(limits, "regions", most->max_mr);
    weir_json_add_count(limits, "read_depth", most->max_qp_rd_atom);
    weir_json_add_flag(limits, "atomics", most->atomic_cap != IBV_ATOMIC_NONE);
    json_object *ports = weir_json_add(item, "ports", json_object_new_array());
    for (size_t i = 0; i < device->port_count; i++)
        describe_port(weir_json_append_object(ports), &device->ports[i]);
}

/* The values that a setting takes, in words. */
static char *range_of(const struct weir_setting *row)
{
    if (row->type == WEIR_SETTING_TEXT)
        return g_strdup("text");
    if (row->type == WEIR_SETTING_CHOICE) {
        GString *words = g_string_new(NULL);
        for (size_t i = 0; i < row->choices->count; i++)
            g_string_append_printf(words, "%s%s", i ? ", " : "", row->choices->word[i].name);
        return g_string_free(words, false);
    }
    if (row->type == WEIR_SETTING_COUNT)
        return g_strdup_printf("%" PRIu64 " to %" PRIu64, row->least, row->most);
    struct weir_text (*text)(uint64_t) =
        row->type == WEIR_SETTING_SIZE ? weir_size_exact : weir_time_exact;
    if (row->most == UINT64_MAX)
        return g_strdup_printf("%s or more", text(row->least).text);
    return g_strdup_printf("%s to %s", text(row->least).text, text(row->most).text);
}

static void describe_tables(json_object *info)
{
    json_object *list = weir_json_add(info, "settings", json_object_new_array());
    for (size_t i = 0; i < weir_setting_count; i++) {
        const struct weir_setting *row = &weir_setting_rows[i];
        g_autofree char *range = range_of(row);
        json_object *item = add_named(list, row->name, row->help);
        weir_json_add_text(item, "default", row->initial);
        weir_json_add_text(item, "derived", row->derived);
        weir_json_add_text(item, "values", range);
    }
    list = weir_json_add(info, "flaws", json_object_new_array());
    for (size_t i = 0; i < weir_flaw_words.count; i++)
        add_named(list, weir_flaw_words.word[i].name, weir_flaw_words.word[i].meaning);
    list = weir_json_add(info, "faults", json_object_new_array());
    for (size_t i = 0; i <= WEIR_FAULT_CALL; i++)
        weir_json_add_flag(add_named(list, weir_fault_rows[i].name, weir_fault_rows[i].help),
                           "sim_only", weir_fault_rows[i].sim_only != NULL);
}

static json_object *describe(const struct weir_survey *survey)
{
    json_object *info = json_object_new_object();
    weir_json_add_text(info, "version", WEIR_VERSION);
    json_object *list = weir_json_add(info, "nics", json_object_new_array());
    for (size_t i = 0; i < WEIR_LEN(built); i++)
        json_object_array_add(list, json_object_new_string(built[i]));
    weir_json_add_flag(info, "pmix", HAS_PMIX);
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    weir_json_add(info, "locked_memory_bytes",
                  limit.rlim_cur == RLIM_INFINITY ? NULL : json_object_new_uint64(limit.rlim_cur));
    list = weir_json_add(info, "devices", json_object_new_array());
    for (size_t i = 0; i < survey->count; i++)
        describe_device(weir_json_append_object(list), &survey->devices[i]);
    describe_tables(info);
    return info;
}

#define GET(object, key) json_object_object_get(object, key)
#define TEXT(object, key) json_object_get_string(GET(object, key))

/* NULL after the last. */
static json_object *item_of(json_object *object, const char *list, size_t index)
{
    return json_object_array_get_idx(GET(object, list), index);
}

static void print_device(json_object *device)
{
    if (TEXT(device, "error")) {
        printf("  %s will not open: %s\n", TEXT(device, "name"), TEXT(device, "error"));
        return;
    }
    printf("  %s:", TEXT(device, "name"));
    json_object_object_foreach(GET(device, "limits"), name, value)
        printf(" %s=%s", name, json_object_get_string(value));
    putchar('\n');
    json_object *port, *gid;
    for (size_t i = 0; (port = item_of(device, "ports", i)); i++) {
        printf("    port %s: %s, %s, mtu %s, lid %s, messages up to %s\n", TEXT(port, "port"),
               TEXT(port, "state"), TEXT(port, "link"), TEXT(port, "mtu_bytes"), TEXT(port, "lid"),
               weir_size_text(json_object_get_uint64(GET(port, "max_message_bytes"))).text);
        for (size_t j = 0; (gid = item_of(port, "gids", j)); j++)
            printf("      gid_index %s: %s\n", TEXT(gid, "index"), TEXT(gid, "gid"));
    }
}

static void print_table(json_object *info, const char *list, const char *title)
{
    printf("\n%s\n", title);
    json_object *item;
    for (size_t i = 0; (item = item_of(info, list, i)); i++) {
        printf("  %-24s %s%s", TEXT(item, "name"), TEXT(item, "help"),
               json_object_get_boolean(GET(item, "sim_only")) ? " (sim only)" : "");
        if (GET(item, "values"))
            printf(" [%s]", TEXT(item, GET(item, "default") ? "default" : "derived"));
        putchar('\n');
    }
}

static void print_text(json_object *info)
{
    printf("weir " WEIR_VERSION "\nBack ends:");
    for (size_t i = 0; i < WEIR_LEN(built); i++)
        printf(" %s", built[i]);
    json_object *limit = GET(info, "locked_memory_bytes"), *device;
    printf("\nPMIx: %s\nLocked memory: %s\n\nDevices\n", HAS_PMIX ? "yes" : "no",
           limit ? weir_size_text(json_object_get_uint64(limit)).text : "unlimited");
    if (!item_of(info, "devices", 0))
        puts("  None. `weir softroce -- COMMAND` runs a command where there is one.");
    for (size_t i = 0; (device = item_of(info, "devices", i)); i++)
        print_device(device);
    print_table(info, "settings", "Settings (--set KEY=VALUE), with their defaults");
    print_table(info, "flaws", "Flaws (--flaw NAME)");
    print_table(info, "faults", "Faults (--fault NAME)");
}

static void print_settings_page(void)
{
    puts("# Settings\n\n"
         "`weir info --settings-page` prints this page from the table in "
         "`src/base/settings_table.c`.\n\n"
         "A value comes from its default, then `WEIR_<KEY>` in the environment, then a scenario's "
         "`set`,\nthen `--set`. A default given in words is derived from the other settings or "
         "from the machine,\nand the value `auto` restores it. A combination that can hang is "
         "refused, unless `unsafe=on`.\n\n"
         "| Setting | Default | Values | Meaning |\n|---|---|---|---|");
    for (size_t i = 0; i < weir_setting_count; i++) {
        const struct weir_setting *row = &weir_setting_rows[i];
        const char *quote = row->initial ? "`" : "";
        g_autofree char *range = range_of(row);
        printf("| `%s` | %s%s%s | %s | %s |\n", row->name, quote,
               row->initial ? row->initial : row->derived, quote, range, row->help);
    }
}

int weir_command_info(int argc, char **argv)
{
    gboolean json = FALSE, page = FALSE;
    const GOptionEntry options[] = {
        WEIR_JSON_OPTION(json),
        {"settings-page", 0, 0, G_OPTION_ARG_NONE, &page, "Print the manual's page on settings"},
        {NULL},
    };
    const struct weir_usage usage = {"", "List devices, limits, settings, flaws and faults.", 0, 0,
                                     options};
    if (!weir_cli_parse(&usage, &argc, &argv))
        return WEIR_EXIT_USAGE;
    if (page && json)
        return weir_cli_misuse("--settings-page is Markdown, so it cannot go with --json");
    if (page) {
        print_settings_page();
        return WEIR_EXIT_OK;
    }
    struct weir_survey survey;
    struct weir_error error;
    if (weir_survey_take(&survey, &error) != WEIR_OK)
        return weir_cli_fail(&error);
    json_object *info = describe(&survey);
    if (json)
        weir_json_print(json_object_get(info));
    else
        print_text(info);
    json_object_put(info);
    weir_survey_free(&survey);
    return WEIR_EXIT_OK;
}
