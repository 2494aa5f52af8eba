/* A vendor's own interface lets a program make queues that we do not see, or write to the
 * hardware's directly. A trace that lacks that traffic would look like an idle connection, so we
 * say so. */
#include <stdio.h>
#include <unistd.h>

#include "tap/tap.h"

void weir_tap_unseen(const char *call)
{
    static pid_t warned;
    int saved = errno;
    if (__atomic_exchange_n(&warned, getpid(), __ATOMIC_RELAXED) != getpid()) {
        fprintf(stderr,
                "weir: warning: pid %d calls %s; traffic that goes that way is not recorded\n",
                (int)getpid(), call);
        weir_watch_unseen(call);
    }
    errno = saved;
}

/* Each takes at most five integers or pointers, and gives one, so none needs its vendor's header.
 */
#define PASS_ON(library, name, failure)                                                        \
    WEIR_TAP_EXPORT intptr_t name(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e); \
    intptr_t name(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e)                  \
    {                                                                                          \
        WEIR_TAP_REAL_IN(library, name, failure);                                              \
        weir_tap_unseen(#name);                                                                \
        return real(a, b, c, d, e);                                                            \
    }

PASS_ON("libmlx5.so.1", mlx5dv_init_obj, ENOSYS)
PASS_ON("libmlx5.so.1", mlx5dv_create_qp, 0)
PASS_ON("libmlx5.so.1", mlx5dv_create_cq, 0)
PASS_ON("libmlx5.so.1", mlx5dv_qp_ex_from_ibv_qp_ex, 0)
PASS_ON("libmlx5.so.1", mlx5dv_devx_obj_create, 0)
PASS_ON("libmlx4.so.1", mlx4dv_init_obj, ENOSYS)
PASS_ON("libmlx4.so.1", mlx4dv_create_qp, 0)
PASS_ON("libefa.so.1", efadv_create_driver_qp, 0)
PASS_ON("libefa.so.1", efadv_create_qp_ex, 0)
PASS_ON("libefa.so.1", efadv_create_cq, 0)
