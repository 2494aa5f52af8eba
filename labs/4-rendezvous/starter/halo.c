/* Smooths a field that is split into strips, one for each rank, round a ring. At every step a rank
 * needs the row beyond each of its edges, its halo, which belongs to a neighbour.
 *
 * `halo ROW_BYTES...` runs once for each length of row. Yours to edit is exchange.c. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "exchange.h"

enum {
    STEPS = 3,
    LONGEST_ROW = 1 << 24
};

static unsigned char cell(int rank, int step, int edge, int column)
{
    return (unsigned char)(37 * rank + 11 * step + 101 * edge + column % 251);
}

/* Stands for the computation, which writes new edge rows. */
static void fill(unsigned char *row, int bytes, int rank, int step, int edge)
{
    for (int column = 0; column < bytes; column++)
        row[column] = cell(rank, step, edge, column);
}

static int is_wrong(const unsigned char *row, int bytes, int rank, int step, int edge)
{
    for (int column = 0; column < bytes; column++)
        if (row[column] != cell(rank, step, edge, column))
            return 1;
    return 0;
}

static int smooth(struct strip *strip, int rank)
{
    int bytes = strip->row_bytes, wrong = 0;
    for (int step = 0; step < STEPS; step++) {
        fill(strip->top, bytes, rank, step, 0);
        fill(strip->bottom, bytes, rank, step, 1);
        exchange(strip);
        if (unfinished_requests() > 0) {
            printf("halo: exchange() returned with a request unfinished\n");
            fflush(stdout);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
        wrong += is_wrong(strip->halo_above, bytes, strip->up, step, 1);
        wrong += is_wrong(strip->halo_below, bytes, strip->down, step, 0);
    }
    return wrong;
}

static void run(long bytes)
{
    int rank = 0, ranks = 0, all_wrong = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    unsigned char *rows = bytes > 0 && bytes <= LONGEST_ROW ? calloc(4, (size_t)bytes) : NULL;
    if (!rows) {
        fprintf(stderr, "halo: a row has from 1 to %d bytes\n", LONGEST_ROW);
        MPI_Abort(MPI_COMM_WORLD, 2);
        return;
    }
    struct strip strip = {.up = (rank + ranks - 1) % ranks,
                          .down = (rank + 1) % ranks,
                          .row_bytes = (int)bytes,
                          .top = rows,
                          .bottom = rows + bytes,
                          .halo_above = rows + 2 * bytes,
                          .halo_below = rows + 3 * bytes};
    int wrong = smooth(&strip, rank);
    MPI_Reduce(&wrong, &all_wrong, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("halo: rows of %ld bytes: %s\n", bytes, all_wrong ? "WRONG halos" : "right");
    fflush(stdout);
    free(rows);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("Usage: halo ROW_BYTES...\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    for (int i = 1; i < argc; i++)
        run(strtol(argv[i], NULL, 10));
    MPI_Finalize();
    return 0;
}
