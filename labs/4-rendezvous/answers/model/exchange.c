/* Everything is started before anything is waited for, so no send depends on being buffered. The
 * receives go first, which lets a message land in place. */
#include "exchange.h"

#include <mpi.h>

enum {
    UPWARDS,
    DOWNWARDS
};

void exchange(struct strip *strip)
{
    int bytes = strip->row_bytes;
    MPI_Comm all = MPI_COMM_WORLD;
    MPI_Request requests[4];
    MPI_Irecv(strip->halo_below, bytes, MPI_BYTE, strip->down, UPWARDS, all, &requests[0]);
    MPI_Irecv(strip->halo_above, bytes, MPI_BYTE, strip->up, DOWNWARDS, all, &requests[1]);
    MPI_Isend(strip->top, bytes, MPI_BYTE, strip->up, UPWARDS, all, &requests[2]);
    MPI_Isend(strip->bottom, bytes, MPI_BYTE, strip->down, DOWNWARDS, all, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}
