#include "cli/commands.h"
#include "console/cli.h"

int weir_command_exec(int argc, char **argv)
{
    (void)argc;
    return weir_cli_misuse("this build has no '%s'", argv[0]);
}
