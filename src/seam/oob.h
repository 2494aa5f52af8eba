/* The out-of-band seam: how ranks talk before they have a connection. It carries short messages by
 * rank and may lose, repeat, delay or reorder them; the handshake makes up for that. */
#ifndef WEIR_SEAM_OOB_H
#define WEIR_SEAM_OOB_H

#include <stdbool.h>

#include "record/vocabulary.h"

enum {
    WEIR_OOB_BYTES = 224
};

/* LEFT and DIED come only for peers that we have exchanged messages with, and after the last of
 * those. REFUSED has WEIR_NO_PEER, and the reason as its bytes. */
struct weir_oob_input {
    enum weir_oob_news news;
    int32_t peer;
    uint32_t length;
    uint8_t bytes[WEIR_OOB_BYTES];
};

struct weir_oob;

struct weir_oob_ops {
    /* Never blocks. A failure is the same as a loss. */
    enum weir_status (*send)(struct weir_oob *oob, int32_t peer, const void *bytes, size_t length);
    /* `now` and `arm` are as on the NIC seam. */
    bool (*poll)(struct weir_oob *oob, uint64_t now, struct weir_oob_input *input);
    int (*arm)(struct weir_oob *oob);
    /* Says goodbye to the peers. */
    void (*close)(struct weir_oob *oob);
};

struct weir_oob {
    const struct weir_oob_ops *ops;
    uint32_t rank, ranks;
    uint64_t incarnation; /* Above 0, and larger each time this rank is started again. */
};

#endif
