/* Runs a program's ranks on any back end, from one source. This is the launch library, which holds
 * the simulator and the doctor; unlike the rest of Weir it prints, and it may fork. */
#ifndef WEIR_LAUNCH_H
#define WEIR_LAUNCH_H

#include <weir/weir.h>

#ifdef __cplusplus
extern "C" {
#endif

struct weir_program {
    size_t size;
    int ranks;
    /* Such as "credits=4 ring_slots=0", or NULL. The environment and --set override these. */
    const char *settings;
    /* Called once for each rank, with its open context. On the simulator the ranks are coroutines,
     * so they share globals, and time passes only inside Weir's calls. Elsewhere each is a process.
     *
     * Do not close the context. It goes on making progress until every rank has returned, so what
     * a handler or an unfinished operation uses must outlive this function. */
    void (*rank_main)(struct weir_context *context, void *user);
    void *user;
};

/* Takes the options of `weir run` from the arguments, runs the ranks and prints the verdict. Gives
 * main's exit status: 0 for `ok`, 1 for any other verdict, 2 for bad usage, and 3 if this machine
 * cannot do it. */
WEIR_API int weir_launch(int argc, char **argv, const struct weir_program *program);

#ifdef __cplusplus
}
#endif
#endif
