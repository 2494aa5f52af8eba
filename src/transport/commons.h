/* What all peers share on a lane: its completion queue and, with srq=on, its receive queue. */
#ifndef WEIR_TRANSPORT_COMMONS_H
#define WEIR_TRANSPORT_COMMONS_H

#include "transport/context.h"

enum weir_status weir_commons_open(struct weir_context *context);
void weir_commons_close(struct weir_context *context);

/* A QP joins the lane's CQ, which grows to hold all that could complete, or leaves it. */
enum weir_status weir_commons_join(struct weir_context *context, enum weir_lane lane);
void weir_commons_leave(struct weir_context *context, enum weir_lane lane);

/* Posts the idle buffers again if the shared queue is below its low-water mark. */
void weir_commons_refill(struct weir_context *context, enum weir_lane lane);
void weir_commons_ran_low(struct weir_context *context, enum weir_lane lane);

#endif
