/* Choosing ports and building addresses, for an InfiniBand card that exists only as a survey. */
#include <arpa/inet.h>

#include "backends/verbs/address.h"
#include "support/nic_suite.h"

static struct weir_device_survey card;
static struct weir_settings settings;
static struct weir_device_choice choice;
static struct weir_error error;

static void add_gid(struct weir_port_survey *port, enum ibv_gid_type type, const char *text)
{
    struct weir_gid *gid = &port->gids[port->gid_count];
    *gid = (struct weir_gid){(uint8_t)port->gid_count++, type};
    inet_pton(AF_INET6, text, &gid->address);
}

/* Port 1 waits for a subnet manager, port 2 is InfiniBand, and port 3 is Ethernet. */
static enum weir_status choose(const char *assignments)
{
    card = (struct weir_device_survey){"mlx4_0", .attributes.phys_port_cnt = 3, .port_count = 3};
    for (uint8_t i = 0; i < 3; i++)
        card.ports[i] = (struct weir_port_survey){
            i + 1,
            {i ? IBV_PORT_ACTIVE : IBV_PORT_INIT, .active_mtu = IBV_MTU_2048, .lid = 7},
            .pkey_count = 3,
            .pkeys = {0xffff, 0x0002, 0x8002}};
    add_gid(&card.ports[1], IBV_GID_TYPE_IB, "fe80:0:0:5::1");
    card.ports[2].attributes.link_layer = IBV_LINK_LAYER_ETHERNET;
    add_gid(&card.ports[2], IBV_GID_TYPE_ROCE_V1, "::ffff:192.0.2.1");
    add_gid(&card.ports[2], IBV_GID_TYPE_ROCE_V2, "fe80::1");
    add_gid(&card.ports[2], IBV_GID_TYPE_ROCE_V2, "::ffff:192.0.2.1");
    weir_settings_init(&settings);
    g_auto(GStrv) words = g_strsplit(assignments, " ", 0);
    for (char **word = words; *word; word++)
        WEIR_ASSERT_OK(weir_settings_assign(&settings, *word, NULL));
    return weir_device_choose(&(struct weir_survey){1, &card}, &settings, &choice, &error);
}

static void test_active_ports_are_used(void)
{
    WEIR_ASSERT_OK(choose(""));
    g_assert_cmpuint(choice.port_count, ==, 2);
    g_assert_cmphex(weir_port_subnet(&choice.ports[0]), ==, 0xfe80000000000005);
    g_assert_cmpuint(choice.ports[1].gid.index, ==, 2);
    WEIR_ASSERT_OK(choose("pkey=2"));
    g_assert_cmpuint(choice.ports[0].pkey_index, ==, 2);
}

static void test_errors_say_what_there_is(void)
{
    const char *cases[][2] = {
        {"device=mlx5_0", "has mlx4_0"},    {"port=4", "1 to 3"},
        {"port=1", "subnet manager"},       {"port=3 gid_index=9", "2 (RoCE v2 192.0.2.1)"},
        {"pkey=9", "0xffff 0x0002 0x8002"}, {"mtu=4k", "its MTU is 2048"},
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        g_assert_cmpint(choose(cases[i][0]), !=, WEIR_OK);
        g_assert_nonnull(strstr(error.message, cases[i][1]));
    }
    WEIR_ASSERT_STATUS(weir_device_choose(&(struct weir_survey){0}, &settings, &choice, &error),
                       WEIR_ERR_NO_DEVICE);
    g_assert_nonnull(strstr(error.message, "weir softroce"));
}

static void test_infiniband_goes_by_lid(void)
{
    WEIR_ASSERT_OK(choose("service_level=3 static_rate=56"));
    struct weir_qp_end local = {choice.ports[0], 10, 11, 4}, peer = {choice.ports[0], 20, 21, 2};
    peer.port.lid = 9;
    peer.port.mtu = IBV_MTU_1024;
    struct weir_qp_address address = weir_qp_end_write(&peer);
    WEIR_ASSERT_OK(weir_qp_end_read(&address, &local, &peer, NULL));
    struct ibv_qp_attr got = weir_qp_attributes(&settings, &local, &peer);
    g_assert_true(!got.ah_attr.is_global && got.ah_attr.dlid == 9 && got.ah_attr.port_num == 2);
    g_assert_true(got.ah_attr.sl == 3 && got.ah_attr.static_rate == IBV_RATE_56_GBPS);
    g_assert_true(got.path_mtu == IBV_MTU_1024 && got.max_rd_atomic == 2);
}

static void test_a_peers_address_is_checked(void)
{
    WEIR_ASSERT_OK(choose(""));
    const struct {
        size_t byte;
        uint8_t value;
        const char *reason;
    } cases[] = {{0, 0, "version"}, {2, 9, "kind"},  {2, 2, "RoCE"},      {4, 6, "MTU"},
                 {5, 0, "depth"},   {6, 0, "LID"},   {8, 3, "partition"}, {13, 1, "number"},
                 {17, 1, "PSN"},    {18, 255, "GID"}};
    struct weir_qp_end local = {choice.ports[0], 10, 11, 4}, peer;
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        struct weir_qp_address address = weir_qp_end_write(&local);
        address.bytes[cases[i].byte] = cases[i].value;
        g_assert_cmpint(weir_qp_end_read(&address, &local, &peer, &error), !=, WEIR_OK);
        g_assert_nonnull(strstr(error.message, cases[i].reason));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/verbs-choice/ports", test_active_ports_are_used);
    g_test_add_func("/verbs-choice/errors", test_errors_say_what_there_is);
    g_test_add_func("/verbs-choice/infiniband", test_infiniband_goes_by_lid);
    g_test_add_func("/verbs-choice/address", test_a_peers_address_is_checked);
    return g_test_run();
}
