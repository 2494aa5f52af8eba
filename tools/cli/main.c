/* The weir command: finds the subcommand and hands over. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include <weir/version.h>

#include "cli/commands.h"
#include "console/cli.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", weir_command_run, "Run a scenario, record it and print the verdict"},
    {"explore", weir_command_explore, "Search schedules and faults, and shrink what fails"},
    {"sweep", weir_command_sweep, "Vary a setting, the ranks or the size, and plot the results"},
    {"exec", weir_command_exec, "Run verbs programs on the simulated NIC, or record them"},
    {"mpirun", weir_command_mpirun, "Run an MPI program over Weir, and record it"},
    {"dump", weir_command_dump, "Print a trace's records"},
    {"draw", weir_command_draw, "Draw the state machines, or a trace's messages, credits or waits"},
    {"view", weir_command_view, "Write a trace as one interactive page"},
    {"export", weir_command_export, "Write a trace for Perfetto or Wireshark"},
    {"doctor", weir_command_doctor, "Say why a job stopped"},
    {"replay", weir_command_replay, "Run the transport again on a trace's inputs"},
    {"extract", weir_command_extract, "Write a trace's workload as a scenario"},
    {"pack", weir_command_pack, "Pack a trace into one compressed file"},
    {"softroce", weir_command_softroce, "Run a command where a Soft-RoCE device exists"},
    {"lab", weir_command_lab, "List, start, check and grade the labs of the course"},
    {"info", weir_command_info, "List devices, limits, settings, flaws and faults"},
    {NULL},
};

static void print_usage(FILE *out)
{
    fputs("Usage: weir COMMAND [OPTION...]\n\n"
          "An RDMA message transport that shows its work.\n\n",
          out);
    for (const struct command *command = commands; command->name; command++)
        fprintf(out, "  %-10s%s\n", command->name, command->summary);
    fputs("\n'weir COMMAND --help' lists a command's options.\n"
          "Exit status: 0 as expected, 1 a finding, 2 bad usage or input, 3 this machine cannot.\n"
          "exec, mpirun and softroce otherwise pass on the status of what they ran.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    struct weir_nearest nearest = {argv[0]};
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(command->name, argv[0]) == 0) {
            g_autofree char *name = g_strconcat("weir ", command->name, NULL);
            g_set_prgname(name);
            return command->run(argc, argv);
        }
        weir_nearest_offer(&nearest, command->name);
    }
    g_set_prgname("weir");
    return weir_cli_misuse("no command '%s'; did you mean '%s'?", argv[0], nearest.best);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* Only the character set: numbers must print alike everywhere. */
    if (argc < 2) {
        print_usage(stderr);
        return WEIR_EXIT_USAGE;
    }
    int status = WEIR_EXIT_OK;
    if (argc == 3 && strcmp(argv[1], "help") == 0)
        status = dispatch(2, (char *[]){argv[2], "--help", NULL});
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
             strcmp(argv[1], "help") == 0)
        print_usage(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("weir " WEIR_VERSION);
    else
        status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("weir: cannot write the output");
        return WEIR_EXIT_MACHINE;
    }
    return status;
}
