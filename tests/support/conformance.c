#include "support/conformance.h"

void conformance_add(const char *name, const char *venue, unsigned seeds)
{
    const struct trial *chapters[] = {conformance_active, conformance_rma, conformance_match,
                                      conformance_flow, conformance_connection};
    for (int shared = 0; shared <= 1; shared++) {
        g_autofree char *prefix = g_strdup_printf("/%s/%s", name, shared ? "shared" : "per-peer");
        g_autofree char *settings = g_strdup_printf("%s srq=%s", venue, shared ? "on" : "off");
        for (size_t i = 0; i < G_N_ELEMENTS(chapters); i++)
            trials_add(prefix, chapters[i], settings, seeds);
    }
}

static enum weir_status pin(struct party *party, size_t length, struct weir_key *key)
{
    return weir_memory_register(party->context, party_buffer(party, length), length, 0, key);
}

/* What is left has room for a fragment to copy through, but not for a whole slab of them. */
void conformance_use_up_pins(struct party *party)
{
    struct weir_key spare, key;
    enum weir_status status;
    ASSERT_OK(pin(party, 48 * WEIR_KIB, &spare));
    while ((status = pin(party, 8 * WEIR_KIB, &key)) == WEIR_OK)
        continue;
    ASSERT_STATUS(status, WEIR_ERR_LOCKED_MEMORY);
    ASSERT_OK(weir_memory_deregister(party->context, &spare));
}
