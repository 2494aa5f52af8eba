/* A program that is not linked to libibverbs, and loads it as NCCL does. It also loads a plugin
 * that only its own RUNPATH leads to, and with "vendor" makes a call of libmlx5's.
 *
 * The plugin is this same file, built as a library. */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>

#ifdef PLUGIN
#include <infiniband/mlx5dv.h>

__attribute__((visibility("default"))) int plugin_run(struct ibv_context *context);

int plugin_run(struct ibv_context *context)
{
    return mlx5dv_devx_obj_create(context, NULL, 0, NULL, 0) != NULL;
}
#else
int main(int argc, char **argv)
{
    void *verbs = dlopen(argv[1], RTLD_NOW);
    void *plugin = dlopen("libtap-plugin.so", RTLD_NOW);
    if (!verbs || !plugin) {
        puts(dlerror());
        return 1;
    }
    __typeof__(&ibv_get_device_list) list = dlvsym(verbs, "ibv_get_device_list", "IBVERBS_1.1");
    __typeof__(&ibv_free_device_list) release = dlsym(verbs, "ibv_free_device_list");
    __typeof__(&ibv_open_device) open_device = dlvsym(verbs, "ibv_open_device", "IBVERBS_1.1");
    __typeof__(&ibv_close_device) close_device = dlsym(verbs, "ibv_close_device");
    int (*run)(struct ibv_context *) = dlsym(plugin, "plugin_run");
    struct ibv_device **devices = list(NULL);
    struct ibv_context *context = open_device(devices[0]);
    release(devices);
    if (argc > 2 && run(context))
        return 1;
    return close_device(context);
}
#endif
