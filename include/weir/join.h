/* Opening a context inside a runtime that already knows the job, such as an MPI library.
 *
 * Each rank begins, and gets a card. The runtime hands the cards round in its own way. Each rank
 * then finishes, and reads a peer's card when it first needs one. Neither step waits for a peer. */
#ifndef WEIR_JOIN_H
#define WEIR_JOIN_H

#include <weir/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where a rank listens. It also holds the job's key, so show it only to the job. */
struct weir_card {
    unsigned char bytes[128];
};

/* Gives false if that rank has no card. It may be called inside progress, and must not call Weir.
 */
typedef bool weir_card_finder(void *user, int rank, struct weir_card *card);

struct weir_roster {
    size_t size;
    int rank, ranks;
    int ranks_elsewhere; /* How many are on other hosts. */
    weir_card_finder *find;
    void *user;
};

struct weir_join;

/* Checks the settings, which may be NULL as for weir_context_open(), and starts listening. */
WEIR_API enum weir_status weir_join_begin(const struct weir_settings *settings,
                                          const struct weir_roster *roster, struct weir_join **join,
                                          struct weir_card *card, struct weir_error *error);
/* Needs rank 0's card. Opens the trace and the device. The join is used up, whatever the result. */
WEIR_API enum weir_status weir_join_finish(struct weir_join *join, struct weir_context **context,
                                           struct weir_error *error);
WEIR_API void weir_join_cancel(struct weir_join *join);

#ifdef __cplusplus
}
#endif
#endif
