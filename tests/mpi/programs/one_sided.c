/* Windows made by MPI_Win_create, since on one host Open MPI puts allocated ones in shared memory.
 */
#include "check.h"

#include <stddef.h>
#include <stdint.h>

enum {
    WORDS = 20000,
    ROUNDS = 5
};

struct exposed {
    int64_t counter, winner, highest;
    double sums[100];
    int words[WORDS];
};

#define AT(field) offsetof(struct exposed, field)

static void put_and_get(struct exposed *mine, MPI_Win window, int count)
{
    int *out = words_new(rank + count, count), *in = words_new(-1, count);
    MPI_Win_fence(0, window);
    MPI_Put(out, count, MPI_INT, next, AT(words), count, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(words_are(mine->words, previous + count, count));
    MPI_Get(in, count, MPI_INT, next, AT(words), count, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(words_are(in, rank + count, count));
    free(in);
    free(out);
}

static int64_t sum_over_ranks(int64_t value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, WORLD);
    return value;
}

/* All ranks, the owner among them, race for the same words of rank 0. */
static void race(struct exposed *mine, MPI_Win window)
{
    int64_t one = 1, nobody = 0, me = rank + 1, old = 0, tickets = 0, all = (int64_t)ranks * ROUNDS;
    double halves[COUNT_OF(mine->sums)];
    for (int i = 0; i < COUNT_OF(halves); i++)
        halves[i] = i / 2.0;
    MPI_Win_lock_all(0, window);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, AT(counter), MPI_SUM, window);
        MPI_Win_flush(0, window);
        tickets += old;
    }
    MPI_Accumulate(halves, COUNT_OF(halves), MPI_DOUBLE, 0, AT(sums), COUNT_OF(halves), MPI_DOUBLE,
                   MPI_SUM, window);
    MPI_Accumulate(&me, 1, MPI_INT64_T, 0, AT(highest), 1, MPI_INT64_T, MPI_MAX, window);
    MPI_Compare_and_swap(&me, &nobody, &old, MPI_INT64_T, 0, AT(winner), window);
    MPI_Win_unlock_all(window);

    CHECK(sum_over_ranks(tickets) == all * (all - 1) / 2);
    int64_t winners = sum_over_ranks(old == nobody ? me : 0);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    CHECK(rank || (mine->counter == all && mine->winner == winners && mine->highest == ranks));
    for (int i = 0; !rank && i < COUNT_OF(halves); i++)
        CHECK(mine->sums[i] == ranks * halves[i]);
    MPI_Win_unlock(rank, window);
}

/* Nothing but the lock keeps these reads and writes from losing an update. */
static void count_under_lock(MPI_Win window)
{
    int64_t value = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        if (round == ROUNDS)
            MPI_Barrier(WORLD);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, ranks - 1, 0, window);
        MPI_Get(&value, 1, MPI_INT64_T, ranks - 1, AT(counter), 1, MPI_INT64_T, window);
        MPI_Win_flush(ranks - 1, window);
        int64_t more = value + (round < ROUNDS);
        MPI_Put(&more, 1, MPI_INT64_T, ranks - 1, AT(counter), 1, MPI_INT64_T, window);
        MPI_Win_unlock(ranks - 1, window);
    }
    CHECK(value == (int64_t)(ranks == 1 ? 2 : ranks) * ROUNDS);
}

void one_sided(void)
{
    struct exposed *mine = calloc(1, sizeof *mine);
    MPI_Win window;
    MPI_Win_create(mine, sizeof *mine, 1, MPI_INFO_NULL, WORLD, &window);
    put_and_get(mine, window, 1);
    put_and_get(mine, window, 777);
    put_and_get(mine, window, WORDS);
    race(mine, window);
    count_under_lock(window);
    MPI_Win_free(&window);
    free(mine);
}
