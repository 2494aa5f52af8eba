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
    MPI_Send(strip->top, bytes, MPI_BYTE, strip->up, UPWARDS, all);
    MPI_Send(strip->bottom, bytes, MPI_BYTE, strip->down, DOWNWARDS, all);
    MPI_Recv(strip->halo_below, bytes, MPI_BYTE, strip->down, UPWARDS, all, MPI_STATUS_IGNORE);
    MPI_Recv(strip->halo_above, bytes, MPI_BYTE, strip->up, DOWNWARDS, all, MPI_STATUS_IGNORE);
}
