/* The conformance suite on the simulated NIC. With -m thorough it tries more seeds. */
#include "support/conformance.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    conformance_add("sim", "nic=sim", g_test_thorough() ? 100 : 5);
    return g_test_run();
}
