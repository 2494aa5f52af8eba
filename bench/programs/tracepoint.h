/* A Weir record as an LTTng event. LTTng adds a time and a header of its own, so it is given only
 * the rest. It includes this file several times, to different ends. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER weir
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "programs/tracepoint.h"

#if !defined(WEIR_BENCH_TRACEPOINT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define WEIR_BENCH_TRACEPOINT_H

#include <lttng/tracepoint.h>

#include "record/record.h"

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(weir, record,
    LTTNG_UST_TP_ARGS(const struct weir_record *, record, const uint8_t *, extra),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(uint8_t, kind, record->kind)
        lttng_ust_field_integer(int32_t, peer, record->peer)
        lttng_ust_field_array(uint8_t, body, record->body, sizeof(((struct weir_record *)0)->body))
        lttng_ust_field_sequence(uint8_t, extra, extra, uint8_t, record->extra)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
