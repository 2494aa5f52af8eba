/* Messages and collectives, at sizes on each side of the ring slot, the eager limit and a fragment.
 */
#include "check.h"

#include <pthread.h>
#include <sys/mman.h>

static const int counts[] = {0, 1, 100, 1000, 1030, 5000, 40000}; /* Of ints. */

static void collectives_of(MPI_Comm comm, int count)
{
    int me, size;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &size);
    int *out = words_new(me, count * size), *in = words_new(-1, count * size);

    MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm);
    for (int i = 0; i < count; i++) {
        for (int from = 0; from < size; from++)
            in[i] -= word(from, i);
        CHECK(in[i] == 0);
    }
    MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, comm);
    for (int i = 0; i < count * size; i++)
        CHECK(in[i] == word(i / count, me * count + i % count));
    MPI_Request request;
    MPI_Iallgather(out, count, MPI_INT, in, count, MPI_INT, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    for (int from = 0; from < size; from++)
        CHECK(words_are(in + (size_t)from * count, from, count));
    MPI_Bcast(out, count, MPI_INT, size - 1, comm);
    CHECK(words_are(out, size - 1, count));
    free(out);
    free(in);
}

void collectives(void)
{
    for (int i = 0; i < COUNT_OF(counts); i++)
        collectives_of(WORLD, counts[i]);
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    collectives_of(half, 2000);
    MPI_Comm_free(&half);
}

enum {
    WILD_MESSAGES = 3 * COUNT_OF(counts)
};

/* Each sender's messages must come in order, whatever mix of protocols carries them. */
static void take_any(int *expected_tag)
{
    MPI_Status status;
    MPI_Message message;
    int count = 0;
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_TAG == expected_tag[status.MPI_SOURCE]++);
    CHECK(count == counts[status.MPI_TAG % COUNT_OF(counts)]);
    int *in = words_new(-1, count);
    MPI_Mrecv(in, count, MPI_INT, &message, &status);
    CHECK(words_are(in, status.MPI_SOURCE, count));
    free(in);
}

void wildcards(void)
{
    int most = counts[COUNT_OF(counts) - 1];
    int *out = words_new(rank, most), *expected_tag = calloc(ranks, sizeof(int));
    MPI_Request requests[WILD_MESSAGES];
    for (int tag = 0; tag < WILD_MESSAGES; tag++)
        (tag % 3 ? MPI_Isend : MPI_Issend)(out, counts[tag % COUNT_OF(counts)], MPI_INT, 0, tag,
                                           WORLD, &requests[tag]);
    for (int i = 0; rank == 0 && i < ranks * WILD_MESSAGES; i++)
        take_any(expected_tag);
    MPI_Waitall(WILD_MESSAGES, requests, MPI_STATUSES_IGNORE);

    MPI_Status status;
    int *in = words_new(-1, most);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(out, most, MPI_INT, next, rank, in, most, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 WORLD, &status);
    CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == previous &&
          words_are(in, previous, most));
    free(in);
    free(out);
    free(expected_tag);
}

/* Every `from`th word goes to every `to`th. A stride of 1 is contiguous. */
static void pass_strided(int count, int from, int to)
{
    MPI_Datatype sent, received;
    MPI_Type_vector(count, 1, from, MPI_INT, &sent);
    MPI_Type_vector(count, 1, to, MPI_INT, &received);
    MPI_Type_commit(&sent);
    MPI_Type_commit(&received);
    int *out = words_new(rank, count * from), *in = words_new(-1, count * to);
    MPI_Sendrecv(out, 1, sent, next, 0, in, 1, received, previous, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < count * to; i++)
        CHECK(in[i] == (i % to ? word(-1, i) : word(previous, i / to * from)));
    free(in);
    free(out);
    MPI_Type_free(&sent);
    MPI_Type_free(&received);
}

void datatypes(void)
{
    pass_strided(10, 3, 2);
    for (int i = 0; i < COUNT_OF(counts); i++) {
        pass_strided(counts[i], 3, 2);
        pass_strided(counts[i], 1, 2);
        pass_strided(counts[i], 3, 1);
    }
}

/* From read-only memory, and from new pages at an address that has been sent from before. */
void long_messages(void)
{
    enum {
        COUNT = 800000,
        BYTES = COUNT * sizeof(int)
    };
    int *out = NULL, *in = words_new(-1, COUNT);
    for (int round = 0; round < 2; round++) {
        out = mmap(out, BYTES, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | (out ? MAP_FIXED : 0), -1, 0);
        CHECK(out != MAP_FAILED);
        for (int i = 0; i < COUNT; i++)
            out[i] = word(2 * rank + round, i);
        CHECK(!round || mprotect(out, BYTES, PROT_READ) == 0);
        MPI_Sendrecv(out, COUNT, MPI_INT, next, 0, in, COUNT, MPI_INT, previous, 0, WORLD,
                     MPI_STATUS_IGNORE);
        CHECK(words_are(in, 2 * previous + round, COUNT));
    }
    munmap(out, BYTES);
    free(in);
}

enum {
    THREADS = 4
};

static void *converse(void *argument)
{
    int tag = *(int *)argument;
    for (int round = 0; round < 3 * COUNT_OF(counts); round++) {
        int count = counts[(round + tag) % COUNT_OF(counts)],
            seed = (round * THREADS + tag) * ranks;
        int *out = words_new(seed + rank, count), *in = words_new(-1, count);
        MPI_Sendrecv(out, count, MPI_INT, next, tag, in, count, MPI_INT, previous, tag, WORLD,
                     MPI_STATUS_IGNORE);
        CHECK(words_are(in, seed + previous, count));
        free(in);
        free(out);
    }
    return NULL;
}

void threads(void)
{
    pthread_t ids[THREADS];
    int tags[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK(pthread_create(&ids[i], NULL, converse, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}
