/* weir lab: the labs and their checks are Python, so that an instructor can adapt them without a
 * compiler. They lie in share/weir/labs beside the command's bin/, built or installed. */
#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "console/cli.h"
#include "console/program.h"

int weir_command_lab(int argc, char **argv)
{
    struct weir_error error = {0};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *script = weir_installed_path("share/weir/labs/main.py");
    if (!self || access(script, R_OK) != 0) {
        weir_error_set(&error, WEIR_ERR_SYSTEM, "cannot read %s, which is installed with weir: %s",
                       script, g_strerror(errno));
        return weir_cli_fail(&error);
    }
    g_autofree char *python = weir_program_find("python3", &error);
    if (!python)
        return weir_cli_fail(&error);

    /* Isolated, so that no module comes from a student's folder or environment. */
    char *first[] = {python, "-I", "-B", script, self};
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
        g_ptr_array_add(words, first[i]);
    for (int i = 1; i <= argc; i++)
        g_ptr_array_add(words, i < argc ? argv[i] : NULL);
    execv(python, (char **)words->pdata);
    weir_error_set(&error, WEIR_ERR_SYSTEM, "cannot run %s: %s", python, g_strerror(errno));
    return weir_cli_fail(&error);
}
