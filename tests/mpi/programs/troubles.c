/* Programs that hang by themselves, that hang under a flaw, and that only seem to hang. */
#include "check.h"

#include <unistd.h>

enum {
    LONG = 100000,
    MANY = 200
};

static int buffer[LONG];

void receive_first(void)
{
    MPI_Barrier(WORLD);
    MPI_Recv(buffer, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Send(buffer, 1, MPI_INT, next, 0, WORLD);
}

void send_first(void)
{
    MPI_Send(buffer, LONG, MPI_INT, next, 0, WORLD);
    MPI_Recv(buffer, LONG, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 polls for a message from ranks that have finished. */
void finish_early(void)
{
    for (int found = 0; rank == 0 && !found;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
}

/* One way, so that credits can go home only in messages of their own. */
void flood(void)
{
    for (int i = 0; i < MANY; i++) {
        for (int to = 1; rank == 0 && to < ranks; to++)
            MPI_Send(&i, 1, MPI_INT, to, 0, WORLD);
        if (rank == 0)
            continue;
        MPI_Recv(buffer, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(buffer[0] == i);
    }
}

/* Both ways at once. */
void exchange(void)
{
    MPI_Request requests[MANY];
    int *out = words_new(rank, MANY);
    for (int i = 0; i < MANY; i++)
        MPI_Isend(&out[i], 1, MPI_INT, next, 0, WORLD, &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Recv(&buffer[i], 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    CHECK(words_are(buffer, previous, MANY));
    free(out);
}

void ping_pong(void)
{
    for (int i = 0; rank < 2 && i < MANY / 5; i++) {
        if (i % 2 == rank) {
            MPI_Send(&i, 1, MPI_INT, !rank, 0, WORLD);
        } else {
            MPI_Recv(buffer, 1, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK(buffer[0] == i);
        }
    }
}

/* Rank 0 stays away from MPI while the others wait for it: first in the middle of a handshake, and
 * then with more messages queued than it has credits. Last it works, but looks for messages too. */
void compute(void)
{
    MPI_Request requests[MANY];
    for (int phase = 0; phase < 3; phase++) {
        int count = phase < 2 ? MANY : 0;
        for (int i = 0; rank == 0 && i < count; i++)
            MPI_Isend(buffer, 1, MPI_INT, 1, 0, WORLD, &requests[i]);
        for (double until = MPI_Wtime() + 1.6; rank == 0 && MPI_Wtime() < until; usleep(1000))
            if (phase == 2)
                MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, buffer, MPI_STATUS_IGNORE);
        for (int i = 0; rank == 1 && i < count; i++)
            MPI_Recv(buffer, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it ignores the count. */
        MPI_Waitall(rank == 0 ? count : 0, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
    }
}

void crash(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1)
        _exit(42);
    MPI_Recv(buffer, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}
