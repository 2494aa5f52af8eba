/* mpi-suite PART...: runs the named parts, and rank 0 prints a line for each that passed. */
#include "check.h"

int rank, ranks, next, previous;

static const struct {
    const char *name;
    void (*run)(void);
} parts[] = {
    {"collectives", collectives},
    {"wildcards", wildcards},
    {"datatypes", datatypes},
    {"long-messages", long_messages},
    {"one-sided", one_sided},
    {"threads", threads},
    {"receive-first", receive_first},
    {"send-first", send_first},
    {"finish-early", finish_early},
    {"flood", flood},
    {"exchange", exchange},
    {"ping-pong", ping_pong},
    {"compute", compute},
    {"crash", crash},
};

void check(bool holds, const char *claim, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: on rank %d, not so: %s\n", file, line, rank, claim);
    MPI_Abort(WORLD, 99);
    abort();
}

int word(int seed, int index)
{
    return (int)(((unsigned)seed * 2654435761U + (unsigned)index * 40503U) & 0xffffff);
}

int *words_new(int seed, int count)
{
    int *words = calloc(count + 1, sizeof *words);
    for (int i = 0; i < count; i++)
        words[i] = word(seed, i);
    return words;
}

bool words_are(const int *words, int seed, int count)
{
    for (int i = 0; i < count; i++)
        if (words[i] != word(seed, i))
            return false;
    return true;
}

static void run(const char *name)
{
    int i = 0;
    while (i < COUNT_OF(parts) && strcmp(parts[i].name, name) != 0)
        i++;
    CHECK(i < COUNT_OF(parts));
    parts[i].run();
    if (parts[i].run == finish_early)
        return;
    MPI_Barrier(WORLD);
    if (rank == 0)
        printf("%s passed on %d ranks\n", name, ranks);
}

int main(int argc, char **argv)
{
    int wanted = MPI_THREAD_SINGLE, provided = 0;
    for (int i = 1; i < argc; i++)
        wanted = strcmp(argv[i], "threads") == 0 ? MPI_THREAD_MULTIPLE : wanted;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    CHECK(provided >= wanted);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    for (int i = 1; i < argc; i++)
        run(argv[i]);
    return MPI_Finalize();
}
