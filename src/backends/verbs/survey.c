#include "backends/verbs/survey.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void survey_tables(struct ibv_context *context, struct weir_port_survey *port)
{
    for (int i = 0; i < WEIR_MIN(port->attributes.gid_tbl_len, WEIR_SURVEY_GIDS); i++) {
        struct ibv_gid_entry entry;
        if (ibv_query_gid_ex(context, port->number, (uint32_t)i, &entry, 0) != 0 ||
            !entry.gid.global.interface_id)
            continue;
        struct weir_gid *gid = &port->gids[port->gid_count++];
        *gid = (struct weir_gid){(uint8_t)i, entry.gid_type};
        memcpy(&gid->address, entry.gid.raw, sizeof gid->address);
    }
    __be16 pkey;
    while (port->pkey_count < WEIR_MIN(port->attributes.pkey_tbl_len, WEIR_SURVEY_PKEYS) &&
           ibv_query_pkey(context, port->number, (int)port->pkey_count, &pkey) == 0)
        port->pkeys[port->pkey_count++] = ntohs(pkey);
}

static void survey_device(struct ibv_device *device, struct weir_device_survey *survey)
{
    snprintf(survey->name, sizeof survey->name, "%s", ibv_get_device_name(device));
    survey->iwarp = device->transport_type == IBV_TRANSPORT_IWARP;
    struct ibv_context *context = ibv_open_device(device);
    if (!context) {
        survey->trouble = errno ? errno : ENODEV;
        return;
    }
    survey->trouble = ibv_query_device(context, &survey->attributes);
    for (int i = 1; i <= WEIR_MIN(survey->attributes.phys_port_cnt, WEIR_SURVEY_PORTS); i++) {
        struct weir_port_survey *port = &survey->ports[survey->port_count];
        port->number = (uint8_t)i;
        if (ibv_query_port(context, port->number, &port->attributes) != 0)
            continue;
        survey_tables(context, port);
        survey->port_count++;
    }
    ibv_close_device(context);
}

enum weir_status weir_survey_take(struct weir_survey *survey, struct weir_error *error)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    *survey = (struct weir_survey){0};
    if (!devices)
        return WEIR_OK;
    survey->devices = calloc((size_t)count + 1, sizeof *survey->devices);
    for (int i = 0; survey->devices && i < count; i++)
        survey_device(devices[i], &survey->devices[survey->count++]);
    ibv_free_device_list(devices);
    return survey->devices ? WEIR_OK : WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
}

void weir_survey_free(struct weir_survey *survey)
{
    free(survey->devices);
}

struct ibv_context *weir_survey_open(const struct weir_device_survey *device)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    if (!devices)
        return NULL;
    struct ibv_device **at = devices;
    while (*at && strcmp(ibv_get_device_name(*at), device->name) != 0)
        at++;
    struct ibv_context *context = *at ? ibv_open_device(*at) : NULL;
    int trouble = *at ? errno : ENODEV;
    ibv_free_device_list(devices);
    errno = trouble;
    return context;
}

struct weir_gid_text weir_gid_text(const struct weir_gid *gid)
{
    char address[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(&gid->address))
        inet_ntop(AF_INET, &gid->address.s6_addr[12], address, sizeof address);
    else
        inet_ntop(AF_INET6, &gid->address, address, sizeof address);
    struct weir_gid_text out;
    snprintf(out.text, sizeof out.text, "%s %s",
             gid->type == IBV_GID_TYPE_IB        ? "InfiniBand"
             : gid->type == IBV_GID_TYPE_ROCE_V1 ? "RoCE v1"
                                                 : "RoCE v2",
             address);
    return out;
}
