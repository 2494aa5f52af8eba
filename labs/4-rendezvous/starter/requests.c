/* A buffer that is reused while its send is under way goes wrong only now and then. This counts
 * requests through MPI's profiling interface, so that halo.c can say so every time. */
#include <mpi.h>

#include "exchange.h"

static int unfinished;

int unfinished_requests(void)
{
    return unfinished;
}

static int live(int count, const MPI_Request *requests)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        found += requests[i] != MPI_REQUEST_NULL;
    return found;
}

#define STARTS(name, qualifier)                                                             \
    int MPI_##name(qualifier void *buffer, int count, MPI_Datatype type, int peer, int tag, \
                   MPI_Comm comm, MPI_Request *request)                                     \
    {                                                                                       \
        unfinished++;                                                                       \
        return PMPI_##name(buffer, count, type, peer, tag, comm, request);                  \
    }

/* MPI sets a request that has finished to MPI_REQUEST_NULL. */
#define FINISHES(name, count, parameters, arguments) \
    int MPI_##name parameters                        \
    {                                                \
        unfinished -= live(count, all);              \
        int result = PMPI_##name arguments;          \
        unfinished += live(count, all);              \
        return result;                               \
    }

/* clang-format off */
STARTS(Isend, const)
STARTS(Issend, const)
STARTS(Irecv, )
FINISHES(Wait, 1, (MPI_Request *all, MPI_Status *s), (all, s))
FINISHES(Test, 1, (MPI_Request *all, int *f, MPI_Status *s), (all, f, s))
FINISHES(Waitall, n, (int n, MPI_Request *all, MPI_Status *s), (n, all, s))
FINISHES(Testall, n, (int n, MPI_Request *all, int *f, MPI_Status *s), (n, all, f, s))
FINISHES(Waitany, n, (int n, MPI_Request *all, int *i, MPI_Status *s), (n, all, i, s))
FINISHES(Testany, n, (int n, MPI_Request *all, int *i, int *f, MPI_Status *s), (n, all, i, f, s))
FINISHES(Waitsome, n, (int n, MPI_Request *all, int *k, int *i, MPI_Status *s), (n, all, k, i, s))
FINISHES(Testsome, n, (int n, MPI_Request *all, int *k, int *i, MPI_Status *s), (n, all, k, i, s))
/* clang-format on */
