/* Weir: an RDMA message transport that shows its work. This header brings in the whole API. */
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include <weir/active.h>
#include <weir/context.h>
#include <weir/join.h>
#include <weir/match.h>
#include <weir/queue.h>
#include <weir/rma.h>
#include <weir/settings.h>
#include <weir/status.h>
#include <weir/version.h>

#endif
