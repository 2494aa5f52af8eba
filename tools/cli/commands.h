/* The commands, one file each. argv[0] is the command's name; the result is the exit status. */
#ifndef WEIR_CLI_COMMANDS_H
#define WEIR_CLI_COMMANDS_H

int weir_command_run(int argc, char **argv);
int weir_command_explore(int argc, char **argv);
int weir_command_sweep(int argc, char **argv);
int weir_command_exec(int argc, char **argv);
int weir_command_mpirun(int argc, char **argv);
int weir_command_view(int argc, char **argv);
int weir_command_export(int argc, char **argv);
int weir_command_draw(int argc, char **argv);
int weir_command_dump(int argc, char **argv);
int weir_command_doctor(int argc, char **argv);
int weir_command_replay(int argc, char **argv);
int weir_command_extract(int argc, char **argv);
int weir_command_pack(int argc, char **argv);
int weir_command_info(int argc, char **argv);
int weir_command_softroce(int argc, char **argv);
int weir_command_lab(int argc, char **argv);

#endif
