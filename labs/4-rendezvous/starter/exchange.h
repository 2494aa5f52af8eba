#ifndef EXCHANGE_H
#define EXCHANGE_H

struct strip {
    int up, down; /* The neighbours' ranks. In a job of two, they are the same rank. */
    int row_bytes;
    unsigned char *top, *bottom; /* Our edge rows. They change as soon as exchange() returns. */
    unsigned char *halo_above;   /* To be filled with up's bottom row. */
    unsigned char *halo_below;   /* To be filled with down's top row. */
};

void exchange(struct strip *strip);

/* From requests.c: sends and receives that were started, and not yet seen to finish. */
int unfinished_requests(void);

#endif
