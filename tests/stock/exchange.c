/* An MPI program that checks every byte, in messages that take each of a BTL's paths: inline,
 * eager, eager RDMA (after enough small ones), and rendezvous by RDMA. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LARGEST = 3 << 20
};

static uint8_t byte_of(int rank, int round, int index)
{
    return (uint8_t)(rank * 101 + round * 31 + index * 7 + (index >> 8) + (index >> 16));
}

static long exchange(int to, int from, int rank, int round, int size)
{
    static uint8_t out[LARGEST], in[LARGEST];
    for (int i = 0; i < size; i++) {
        out[i] = byte_of(rank, round, i);
        in[i] = (uint8_t)~byte_of(from, round, i);
    }
    MPI_Sendrecv(out, size, MPI_BYTE, to, round, in, size, MPI_BYTE, from, round, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    long right = 0;
    for (int i = 0; i < size; i++)
        right += in[i] == byte_of(from, round, i);
    return right;
}

int main(int argc, char **argv)
{
    static const struct {
        int size, rounds;
    } plan[] = {{1, 40}, {200, 40}, {12000, 8}, {70000, 2}, {LARGEST, 1}};
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long own[2] = {0}, all[2]; /* Bytes that were right, and bytes. */
    for (int distance = 1; distance < ranks; distance++) {
        int to = (rank + distance) % ranks, from = (rank + ranks - distance) % ranks;
        for (size_t step = 0; step < sizeof plan / sizeof *plan; step++) {
            for (int round = 0; round < plan[step].rounds; round++) {
                own[0] += exchange(to, from, rank, round, plan[step].size);
                own[1] += plan[step].size;
            }
        }
    }
    MPI_Allreduce(own, all, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%ld of %ld bytes were right\n", all[0], all[1]);
    MPI_Finalize();
    return all[0] == all[1] ? EXIT_SUCCESS : EXIT_FAILURE;
}
