/* What the stand-in does not do: rsockets and multicast. The symbols exist so that programs which
 * import them still load, and a call says by name that it is not supported. */
#include "rdmacm/cm.h"

static int refuse(const char *call)
{
    weir_cm_enter(call);
    return weir_cm_leave(WEIR_CM_REFUSE(EOPNOTSUPP, "not supported by the simulated device"));
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define ABSENT(type, name, ...) \
    type name(__VA_ARGS__)      \
    {                           \
        return refuse(#name);   \
    }

/* clang-format off */
/* NOLINTBEGIN(misc-unused-parameters) */
ABSENT(int, rsocket, int domain, int type, int protocol)
ABSENT(int, rbind, int socket, const struct sockaddr *addr, socklen_t addrlen)
ABSENT(int, rlisten, int socket, int backlog)
ABSENT(int, raccept, int socket, struct sockaddr *addr, socklen_t *addrlen)
ABSENT(int, rconnect, int socket, const struct sockaddr *addr, socklen_t addrlen)
ABSENT(int, rshutdown, int socket, int how)
ABSENT(int, rclose, int socket)
ABSENT(ssize_t, rrecv, int socket, void *buf, size_t len, int flags)
ABSENT(ssize_t, rrecvfrom, int socket, void *buf, size_t len, int flags, struct sockaddr *src_addr,
       socklen_t *addrlen)
ABSENT(ssize_t, rrecvmsg, int socket, struct msghdr *msg, int flags)
ABSENT(ssize_t, rsend, int socket, const void *buf, size_t len, int flags)
ABSENT(ssize_t, rsendto, int socket, const void *buf, size_t len, int flags, const struct sockaddr
       *dest_addr, socklen_t addrlen)
ABSENT(ssize_t, rsendmsg, int socket, const struct msghdr *msg, int flags)
ABSENT(ssize_t, rread, int socket, void *buf, size_t count)
ABSENT(ssize_t, rreadv, int socket, const struct iovec *iov, int iovcnt)
ABSENT(ssize_t, rwrite, int socket, const void *buf, size_t count)
ABSENT(ssize_t, rwritev, int socket, const struct iovec *iov, int iovcnt)
ABSENT(int, rpoll, struct pollfd *fds, nfds_t nfds, int timeout)
ABSENT(int, rselect, int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds, struct timeval
       *timeout)
ABSENT(int, rgetpeername, int socket, struct sockaddr *addr, socklen_t *addrlen)
ABSENT(int, rgetsockname, int socket, struct sockaddr *addr, socklen_t *addrlen)
ABSENT(int, rsetsockopt, int socket, int level, int optname, const void *optval, socklen_t optlen)
ABSENT(int, rgetsockopt, int socket, int level, int optname, void *optval, socklen_t *optlen)
ABSENT(int, rfcntl, int socket, int cmd, ...)
ABSENT(off_t, riomap, int socket, void *buf, size_t len, int prot, int flags, off_t offset)
ABSENT(int, riounmap, int socket, void *buf, size_t len)
ABSENT(size_t, riowrite, int socket, const void *buf, size_t count, off_t offset, int flags)
ABSENT(int, rdma_join_multicast, struct rdma_cm_id *id, struct sockaddr *addr, void *context)
ABSENT(int, rdma_join_multicast_ex, struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex
       *mc_join_attr, void *context)
ABSENT(int, rdma_leave_multicast, struct rdma_cm_id *id, struct sockaddr *addr)
/* NOLINTEND(misc-unused-parameters) */
