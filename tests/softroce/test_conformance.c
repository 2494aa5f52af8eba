/* The conformance suite on Soft-RoCE. */
#include "support/conformance.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    conformance_add("verbs", "nic=verbs", 1);
    return g_test_run();
}
