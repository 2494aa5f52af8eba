/* A function with a stack of its own, which runs only between being resumed and giving way. */
#ifndef WEIR_FABRIC_COROUTINE_H
#define WEIR_FABRIC_COROUTINE_H

#include <stdbool.h>

struct weir_coroutine;

/* NULL, with errno set, if there is no room for the stack. */
struct weir_coroutine *weir_coroutine_new(void (*body)(void *user), void *user);
/* Runs it until it gives way or returns. False once it has returned. */
bool weir_coroutine_resume(struct weir_coroutine *coroutine);
/* From inside it. */
void weir_coroutine_give_way(struct weir_coroutine *coroutine);
/* From outside it. One that has not returned is abandoned where it stands. NULL is fine. */
void weir_coroutine_free(struct weir_coroutine *coroutine);

#endif
