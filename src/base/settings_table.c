#include "base/settings.h"
#include "base/units.h"

#define CHOICES(variable, ...)                                             \
    static const struct weir_word variable##_rows[] = {__VA_ARGS__};       \
    static const struct weir_words variable = {#variable, variable##_rows, \
                                               WEIR_LEN(variable##_rows)}

CHOICES(on_off, {"off"}, {"on"});
CHOICES(nics, {"auto"}, {"sim"}, {"verbs"}, {"ofi"});
CHOICES(profiles, {"modern"}, {"2003"});
CHOICES(performers, {"device"}, {"host"});
CHOICES(trace_modes, {"off"}, {"flight"}, {"full"});
CHOICES(rates, {"auto"}, {"2.5"}, {"5"}, {"10"}, {"14"}, {"20"}, {"25"}, {"30"}, {"40"}, {"50"},
        {"56"}, {"60"}, {"80"}, {"100"}, {"120"}, {"200"}, {"300"}, {"400"});

#define FIELD(field) #field, offsetof(struct weir_settings, field)
#define COUNT(field, least, most) FIELD(field), WEIR_SETTING_COUNT, least, most, NULL
#define SIZE(field, least, most) FIELD(field), WEIR_SETTING_SIZE, least, most, NULL
#define TIME(field, least, most) FIELD(field), WEIR_SETTING_TIME, least, most, NULL
#define CHOICE(field, words) FIELD(field), WEIR_SETTING_CHOICE, 0, 0, &words
#define TEXT(field, bytes) FIELD(field), WEIR_SETTING_TEXT, 0, bytes, NULL
#define DEFAULT(text) text, NULL
#define DERIVED(text) NULL, text

#define DAY (86400 * WEIR_SECOND)

const struct weir_setting weir_setting_rows[] = {
    {COUNT(credits, 1, 8192), DEFAULT("16"),
     "Data messages that a peer may have in our receive buffers, per lane"},
    {COUNT(credit_window, 1, 16384), DERIVED("half of credits, rounded up"),
     "Owed credits that make a credit message due"},
    {COUNT(credit_reserve, 0, 1024), DEFAULT("2"),
     "Extra receive buffers, and so allowances, for credit messages"},
    {COUNT(send_slots, 1, 16384), DERIVED("credits + credit_reserve + ring_slots"),
     "Depth of each QP's send queue"},
    {COUNT(signal_every, 1, 16384), DERIVED("a quarter of send_slots, from 1 to 16"),
     "Ask for a completion at least once in this many sends"},

    {CHOICE(srq, on_off), DEFAULT("off"),
     "Share one receive queue per lane among all peers, in place of credits"},
    {COUNT(srq_buffers, 1, 16384), DERIVED("8 times credits"),
     "Receive buffers in each shared queue"},
    {COUNT(srq_low, 0, 16384), DERIVED("three quarters of srq_buffers, rounded up"),
     "Refill a shared queue when fewer buffers than this are posted"},
    {COUNT(srq_budget, 1, 16384), DERIVED("half of srq_buffers, rounded up"),
     "Unacknowledged sends that all peers share, per lane"},
    {COUNT(srq_share, 1, 16384), DERIVED("a quarter of srq_budget, rounded up"),
     "The most of that budget that one peer may hold"},

    {COUNT(ring_slots, 0, 4096), DEFAULT("16"), "Slots in an eager RDMA ring; 0 offers none"},
    {COUNT(ring_threshold, 1, UINT32_MAX), DEFAULT("16"),
     "Small messages from a peer before it is offered a ring"},
    {COUNT(ring_window, 1, 8192), DERIVED("half of ring_slots, rounded up"),
     "Owed ring slots that make a credit message due"},
    {COUNT(ring_peers, 0, 4096), DEFAULT("16"), "The most peers that are offered a ring"},
    {SIZE(ring_slot_bytes, 128, 64 * WEIR_KIB), DEFAULT("512"),
     "Size of a ring slot, headers included; a multiple of 8"},

    {SIZE(eager_limit, 32, WEIR_MIB), DEFAULT("4KiB"),
     "Longest payload on the high lane; a longer put goes by rendezvous"},
    {SIZE(fragment_bytes, 32, 4 * WEIR_MIB), DERIVED("the larger of 16KiB and eager_limit"),
     "Longest payload on the low lane"},
    {SIZE(inline_limit, 0, WEIR_KIB), DEFAULT("256"),
     "Longest message sent inline, if the device allows as much"},
    {SIZE(transfer_limit, 8, WEIR_GIB), DEFAULT("1GiB"),
     "Longest single RDMA read or write, if the device allows as much"},
    {COUNT(read_depth, 1, 128), DEFAULT("4"),
     "Reads and atomics outstanding per peer, if the device allows as many"},
    {CHOICE(atomics, performers), DEFAULT("device"),
     "Who performs an atomic: the target's device if it can, or its processor, whose own atomics "
     "then agree"},
    {SIZE(pool_bytes, 0, 64 * WEIR_GIB), DEFAULT("2MiB"),
     "Most memory in each pool of send fragments; a pool always has one fragment"},
    {SIZE(pin_limit, 0, UINT64_MAX), DERIVED("the locked-memory limit"),
     "Most memory pinned at once"},
    {COUNT(cq_size, 1, 1 << 24), DERIVED("what the connected peers can fill"),
     "Depth of each completion queue; raised with a warning if too low, unless unsafe=on"},

    {SIZE(overflow_bytes, 0, 1024 * WEIR_GIB), DEFAULT("4MiB"),
     "Memory for puts that arrive before their entry; each costs its length plus 64"},
    {COUNT(event_slots, 1, 1 << 24), DEFAULT("4096"), "Slots in the default event queue"},
    {COUNT(match_window, 1, 1 << 20),
     DERIVED("the larger of 64 and 4 times (credits + ring_slots)"),
     "Puts and gets to one peer that may await acceptance"},
    {COUNT(max_operations, 1, 1 << 24), DEFAULT("65536"),
     "Operations outstanding before a new one gives WEIR_AGAIN"},
    {COUNT(get_retries, 0, 1 << 20), DEFAULT("20"),
     "Times that a matched get which found no entry is tried again"},

    {TIME(resend_interval, 1, DAY), DEFAULT("50ms"),
     "First wait before an out-of-band message is resent; it doubles, up to 16 times this"},
    {TIME(connect_timeout, 1, DAY), DERIVED("60s, plus 10ms a rank"),
     "How long a handshake may take"},
    {TIME(close_timeout, 1, DAY), DERIVED("connect_timeout"),
     "How long a closing connection may stay silent"},

    {CHOICE(nic, nics), DEFAULT("auto"),
     "The back end; auto is sim under a launcher, and otherwise verbs or, failing that, ofi"},
    {CHOICE(profile, profiles), DEFAULT("modern"),
     "Whose timing the simulator has: a 200 Gb/s card's, or that of InfiniBand in 2003"},
    {TEXT(device, WEIR_NAME_BYTES), DERIVED("the first with an active port"), "The verbs device"},
    {COUNT(port, 1, 255), DERIVED("every active port"), "The device's port"},
    {COUNT(gid_index, 0, 255), DERIVED("RoCE v2 and routable, if there is one"), "The port's GID"},
    {COUNT(pkey, 1, 0xffff), DERIVED("the port's first"), "The partition key"},
    {COUNT(service_level, 0, 15), DEFAULT("0"), "InfiniBand service level"},
    {COUNT(traffic_class, 0, 255), DEFAULT("0"), "Traffic class of the global route header"},
    {CHOICE(static_rate, rates), DEFAULT("auto"), "Rate limit, in Gb/s"},
    {SIZE(mtu, 256, 4096), DERIVED("the smaller active MTU of the two ports"),
     "Path MTU; a power of two"},
    {TIME(ack_timeout, 8192, 8796 * WEIR_SECOND), DEFAULT("1s"),
     "Wait for an acknowledgement before resending, rounded up to the device's next step"},
    {COUNT(retry_count, 0, 7), DEFAULT("6"),
     "Resends after such a timeout; Soft-RoCE takes 7 to mean for ever"},
    {TIME(rnr_timer, 10 * WEIR_US, 655360 * WEIR_US), DEFAULT("80us"),
     "How long a sender is told to wait when no receive is posted, rounded up likewise"},
    {COUNT(rnr_retry, 0, 7), DERIVED("0, or 7 with srq=on"),
     "Resends after such a wait; 7 means for ever"},
    {TEXT(provider, WEIR_NAME_BYTES), DEFAULT("tcp"), "The libfabric provider"},
    {TEXT(interface, WEIR_NAME_BYTES),
     DERIVED("loopback for a local job, else the first that is up"),
     "The network interface for out-of-band messages and libfabric"},

    {CHOICE(trace, trace_modes), DEFAULT("flight"),
     "What to record; weir run and the launch library default to full"},
    {TEXT(trace_dir, WEIR_PATH_BYTES),
     DERIVED("a temporary folder, kept only if the run goes wrong"), "Where the trace goes"},
    {SIZE(trace_limit, 0, UINT64_MAX), DEFAULT("4GiB"),
     "Size of a file's records at which a full trace becomes a flight trace"},
    {SIZE(trace_tail, 4 * WEIR_KIB, 4 * WEIR_GIB), DEFAULT("1MiB"),
     "Size of a flight trace's tail, rounded down to a power of two"},
    {COUNT(trace_packets, 0, UINT64_MAX), DEFAULT("1000000"),
     "The most packets that a simulation's full trace keeps, for weir export"},

    {CHOICE(threads, on_off), DEFAULT("off"), "Let several threads use the context"},
    {CHOICE(unsafe, on_off), DEFAULT("off"), "Accept settings that can hang"},
};

const size_t weir_setting_count = WEIR_LEN(weir_setting_rows);
_Static_assert(WEIR_LEN(weir_setting_rows) <= 64, "`given` has one bit per row");

WEIR_DEFINE_WORDS(weir_flaw_words, "flaw", WEIR_FLAWS);
