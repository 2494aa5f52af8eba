/* One MPI program for Open MPI and for SimGrid.
 *
 *     bench-mpi ping-pong BYTES ROUNDS     rank 0 prints the microseconds one way
 *     bench-mpi ring BYTES ROUNDS          each rank sends to the next, once a round */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARM_UP_ROUNDS = 100
};

static void ping_pong(int rank, char *buffer, int bytes, long rounds)
{
    double start = 0;
    for (long round = -WARM_UP_ROUNDS; round < rounds; round++) {
        if (round == 0)
            start = MPI_Wtime();
        if (rank == 0)
            MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("result %f\n", (MPI_Wtime() - start) * 1e6 / (double)(2 * rounds));
}

static void ring(int rank, char *buffer, int bytes, long rounds)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (long round = 0; round < rounds; round++) {
        MPI_Request requests[2];
        MPI_Irecv(buffer, bytes, MPI_BYTE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD,
                  &requests[0]);
        MPI_Isend(buffer + bytes, bytes, MPI_BYTE, (rank + 1) % ranks, 0, MPI_COMM_WORLD,
                  &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int bytes = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0;
    char *buffer = bytes > 0 ? malloc(2 * (size_t)bytes) : NULL;
    if (!buffer)
        return MPI_Abort(MPI_COMM_WORLD, 2);
    memset(buffer, 1, 2 * (size_t)bytes);
    (strcmp(argv[1], "ring") == 0 ? ring : ping_pong)(rank, buffer, bytes,
                                                      strtol(argv[3], NULL, 10));
    free(buffer);
    return MPI_Finalize();
}
