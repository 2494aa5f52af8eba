/* What the MPI test programs share. They know nothing of Weir, and pass over any transport. */
#ifndef WEIR_TESTS_MPI_CHECK_H
#define WEIR_TESTS_MPI_CHECK_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define CHECK(claim) check(claim, #claim, __FILE__, __LINE__)

extern int rank, ranks, next, previous;

void check(bool holds, const char *claim, const char *file, int line);
/* Every word of every message is different, so that a misplaced piece shows. */
int word(int seed, int index);
int *words_new(int seed, int count);
bool words_are(const int *words, int seed, int count);

void collectives(void);
void wildcards(void);
void datatypes(void);
void long_messages(void);
void one_sided(void);
void threads(void);

void receive_first(void);
void send_first(void);
void finish_early(void);
void flood(void);
void exchange(void);
void ping_pong(void);
void compute(void);
void crash(void);

#endif
