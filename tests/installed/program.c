/* A program outside the tree: the installed headers and library are all that it has. */
#include <stdio.h>

#include <weir/weir.h>

int main(void)
{
    struct weir_settings *settings = weir_settings_new();
    struct weir_context *context = NULL;
    struct weir_error error = {WEIR_OK, "the job should have one rank"};
    bool opened = weir_settings_set(settings, "nic", "ofi", &error) == WEIR_OK &&
                  weir_context_open(settings, &context, &error) == WEIR_OK &&
                  weir_context_ranks(context) == 1;
    weir_settings_free(settings);
    if (!opened)
        fprintf(stderr, "%s\n", error.message);
    return weir_context_close(context) != WEIR_OK || !opened;
}
