/* Gives the name on its command line to one of everything that a program can declare. */
#include <weir/annotate.h>

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    const struct weir_annotated_edge edge = {"first", name, name};
    weir_mark_take(weir_declare_ledger(name, NULL, 2), 1, 1);
    weir_mark_park_for(weir_declare_waiter(name, NULL), 1, name);
    weir_mark_state(weir_declare_machine(name, NULL, &edge, 1), name, name);
    return 0;
}
