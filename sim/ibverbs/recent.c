/* Calls that recent releases of rdma-core added as new ways to do old things; its own examples use
 * them. They are declared here, so that they are built and tested with older headers too. */
#include <stdlib.h>
#include <sys/mman.h>

#include "ibverbs/ibverbs.h"

/* The headers keep this one opaque. */
struct ibv_buf {
    struct ibv_pd *pd;
    char *bytes;
    size_t size;
};

struct ibv_mr_init_attr;

/* What is behind a pointer to that, with the bits of its mask that we know. */
struct registration {
    size_t length;
    int access;
    uint64_t mask, iova;
    void *address;
    int fd;
    uint64_t fd_offset;
    void *dma_handle;
    struct ibv_buf *buffer;
};

enum {
    HAS_IOVA = 1 << 0,
    HAS_ADDRESS = 1 << 1,
    HAS_BUFFER = 1 << 5,
};

/* NOLINTBEGIN(readability-redundant-declaration) */
WEIR_API void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf);
WEIR_API void ibv_free_buf(struct ibv_buf *buf);
WEIR_API struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr,
                                       size_t length, int access);
WEIR_API struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr);
WEIR_API int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num,
                                  uint64_t *port_speed);
/* NOLINTEND(readability-redundant-declaration) */

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
    struct ibv_buf *made = malloc(sizeof *made);
    char *bytes = made
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        free(made);
        return NULL;
    }
    *made = (struct ibv_buf){pd, bytes, size};
    *buf = made;
    return bytes;
}

void ibv_free_buf(struct ibv_buf *buf)
{
    if (buf)
        munmap(buf->bytes, buf->size);
    free(buf);
}

static bool is_within_buffer(const struct ibv_pd *pd, const struct registration *plan)
{
    const struct ibv_buf *buffer = plan->buffer;
    return buffer && buffer->pd == pd && plan->length <= buffer->size &&
           (uintptr_t)plan->address - (uintptr_t)buffer->bytes <= buffer->size - plan->length;
}

struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr)
{
    const struct registration *plan = (void *)mr_init_attr;
    struct weir_ibv_call call = {.verb = WEIR_VERB_REG_MR};
    int code = 0;
    if (plan->mask & ~(HAS_IOVA | HAS_ADDRESS | HAS_BUFFER) || !(plan->mask & HAS_ADDRESS))
        code = WEIR_IBV_REFUSE(&call, EOPNOTSUPP, "only memory with an address can be registered");
    else if (plan->mask & HAS_BUFFER && !is_within_buffer(pd, plan))
        code = WEIR_IBV_REFUSE(&call, EINVAL, "the range is not within a buffer of this PD");
    if (code)
        return weir_ibv_end_making(&call, code, NULL);
    return ibv_reg_mr_iova2(pd, plan->address, plan->length,
                            plan->mask & HAS_IOVA ? plan->iova : (uintptr_t)plan->address,
                            plan->access);
}

struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
                              int access)
{
    struct registration plan = {length, access, HAS_ADDRESS | HAS_BUFFER, .address = addr,
                                .buffer = buf};
    return ibv_reg_mr_ex(pd, (void *)&plan);
}

/* In units of 100 Mb/s. */
int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
    struct ibv_port_attr port;
    int code = ibv_query_port(context, WEIR_MIN(port_num, UINT8_MAX), &port);
    if (!code)
        *port_speed = 1000;
    return code;
}
