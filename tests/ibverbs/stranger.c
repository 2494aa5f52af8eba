/* A program that is not linked to libibverbs: it loads the library named by its first argument.
 *
 *     stranger LIBRARY devices   the name of each device
 *     stranger LIBRARY words     what the calls that give names and rates answer
 *     stranger LIBRARY symbols   those lines NAME@VERSION of stdin that the library lacks */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>

static void list_devices(void *library)
{
    struct ibv_device **(*list)(int *) = dlvsym(library, "ibv_get_device_list", "IBVERBS_1.1");
    void (*release)(struct ibv_device **) = dlsym(library, "ibv_free_device_list");
    struct ibv_device **devices = list(NULL);
    for (struct ibv_device **device = devices; device && *device; device++)
        puts((*device)->name);
    release(devices);
}

static void list_words(void *library)
{
    const char *const namers[] = {"ibv_node_type_str", "ibv_port_state_str", "ibv_event_type_str",
                                  "ibv_wc_status_str"};
    /* Later releases may add values, so these stop at the last that every supported one has. */
    const int ends[] = {IBV_NODE_UNSPECIFIED, IBV_PORT_ACTIVE_DEFER, IBV_EVENT_WQ_FATAL,
                        IBV_WC_TM_RNDV_INCOMPLETE};
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++) {
        const char *(*name)(int) = dlsym(library, namers[i]);
        for (int value = -1; value <= ends[i]; value++)
            puts(name(value));
        puts(name(1000));
    }
    int (*to_mult)(int) = dlsym(library, "ibv_rate_to_mult");
    int (*to_mbps)(int) = dlsym(library, "ibv_rate_to_mbps");
    int (*from_mult)(int) = dlsym(library, "mult_to_ibv_rate");
    int (*from_mbps)(int) = dlsym(library, "mbps_to_ibv_rate");
    for (int rate = -1; rate <= IBV_RATE_600_GBPS; rate++)
        printf("%d %d %d %d\n", to_mult(rate), to_mbps(rate), from_mult(to_mult(rate)),
               from_mbps(to_mbps(rate)));
    printf("%d %d\n", from_mult(3), from_mbps(3));
}

static void list_missing(void *library)
{
    char name[128], version[64];
    while (scanf(" %127[^@]%*[@]%63s", name, version) == 2)
        if (!dlvsym(library, name, version))
            printf("%s@%s\n", name, version);
}

int main(int argc, char **argv)
{
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", argc == 3 ? dlerror() : "usage: stranger LIBRARY WHAT");
        return 2;
    }
    if (strcmp(argv[2], "devices") == 0)
        list_devices(library);
    else if (strcmp(argv[2], "words") == 0)
        list_words(library);
    else
        list_missing(library);
    return dlclose(library);
}
