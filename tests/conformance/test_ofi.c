/* The conformance suite on libfabric's two providers that need no device. */
#include "support/conformance.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    conformance_add("tcp", "nic=ofi provider=tcp", 1);
    conformance_add("sockets", "nic=ofi provider=sockets", 1);
    return g_test_run();
}
