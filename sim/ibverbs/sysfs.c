/* The traces that a kernel driver leaves in the file system, for programs that look for them.
 *
 * Open MPI wants a class/infiniband under ibv_get_sysfs_path(), and others read attributes from the
 * device's folder in it. That tree is made in the fabric's folder by the first process to ask. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/version.h>

#include "ibverbs/ibverbs.h"

#define DEVICE "sysfs/class/infiniband/" WEIR_IBV_DEVICE_NAME "/"
#define PORT DEVICE "ports/1/"
#define VERBS "sysfs/class/infiniband_verbs/"

static char root[PATH_MAX] = "/sys";

/* Makes the file and the folders above it, unless it is there. A missing one only reads as such. */
WEIR_PRINTF(3) static void put(int folder, const char *path, const char *format, ...)
{
    char above[128];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
        mkdirat(folder, above, 0700);
    }
    int fd = openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (fd < 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vdprintf(fd, format, arguments);
    va_end(arguments);
    close(fd);
}

/* As sysfs writes GUIDs and GIDs: groups of two bytes, with colons between. */
static void put_groups(int folder, const char *path, const void *bytes, size_t count)
{
    const uint8_t *byte = bytes;
    char text[sizeof(union ibv_gid) / 2 * 5 + 1];
    for (size_t i = 0; i < count / 2; i++)
        snprintf(&text[5 * i], 6, "%02x%02x:", byte[2 * i], byte[2 * i + 1]);
    put(folder, path, "%.*s\n", (int)strlen(text) - 1, text);
}

static void put_gids(int folder, bool roce)
{
    for (unsigned index = 0; index < WEIR_MODEL_MAX_GID; index++) {
        union ibv_gid gid = weir_ibv_gid(index);
        char path[128];
        snprintf(path, sizeof path, PORT "gids/%u", index);
        put_groups(folder, path, gid.raw, sizeof gid.raw);
        if (!gid.global.interface_id)
            continue;
        snprintf(path, sizeof path, PORT "gid_attrs/types/%u", index);
        put(folder, path, "%s\n", roce ? "RoCE v2" : "IB/RoCE v1");
        snprintf(path, sizeof path, PORT "gid_attrs/ndevs/%u", index);
        if (roce)
            put(folder, path, "lo\n");
    }
}

static void put_tree(int folder, const struct weir_port_facts *facts)
{
    put(folder, DEVICE "node_type", "1: CA\n");
    put(folder, DEVICE "node_desc", "Weir's simulated NIC\n");
    put(folder, DEVICE "board_id", "weir\n");
    put(folder, DEVICE "fw_ver", "%s\n", WEIR_VERSION);
    put_groups(folder, DEVICE "node_guid", &facts->guid, sizeof facts->guid);
    put_groups(folder, DEVICE "sys_image_guid", &facts->guid, sizeof facts->guid);
    put(folder, PORT "state", "4: ACTIVE\n");
    put(folder, PORT "phys_state", "5: LinkUp\n");
    put(folder, PORT "rate", "100 Gb/sec (4X EDR)\n");
    put(folder, PORT "lid", "0x%x\n", facts->roce ? 0 : facts->lid);
    put(folder, PORT "link_layer", "%s\n", facts->roce ? "Ethernet" : "InfiniBand");
    put(folder, PORT "pkeys/0", "0xffff\n");
    put_gids(folder, facts->roce);
    put(folder, VERBS "abi_version", "6\n");
    put(folder, VERBS WEIR_IBV_NODE_NAME "/ibdev", "%s\n", WEIR_IBV_DEVICE_NAME);
}

static void lay_tree(void)
{
    const struct weir_port_facts *facts = weir_port_facts();
    int folder = facts ? open(facts->folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        return;
    /* Nobody reads the tree before having had the lock, so nobody sees half a file. */
    int lock = openat(folder, "sysfs.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock >= 0) {
        while (flock(lock, LOCK_EX) && errno == EINTR)
            continue;
        put_tree(folder, facts);
        flock(lock, LOCK_UN); /* Closing would not do it, had another thread forked. */
        close(lock);
    }
    close(folder);
    snprintf(root, sizeof root, "%s/sysfs", facts->folder);
}

const char *ibv_get_sysfs_path(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lay_tree);
    return root;
}

/* Gives the length of the text without its newline, or -1 if that does not fit. */
int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", dir, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t length = read(fd, buf, size);
    close(fd);
    if (length > 0 && buf[length - 1] == '\n')
        length--;
    if (length < 0 || (size_t)length == size)
        return -1;
    buf[length] = '\0';
    return (int)length;
}
