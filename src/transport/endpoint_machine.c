#include "transport/endpoint_machine.h"

WEIR_DEFINE_WORDS(weir_endpoint_state_words, "state", WEIR_ENDPOINT_STATES);
WEIR_DEFINE_WORDS(weir_endpoint_trigger_words, "trigger", WEIR_ENDPOINT_TRIGGERS);

static const struct weir_edge edges[] = {
    {WEIR_CLOSED, WEIR_ON_FIRST_USE, WEIR_CONNECTING, "make QPs, send a request"},
    {WEIR_CLOSED, WEIR_ON_REQUEST, WEIR_CONNECT_ACK, "make QPs, send a reply"},
    {WEIR_CONNECTING, WEIR_ON_REPLY, WEIR_WAITING_ACK, "connect the QPs"},
    {WEIR_CONNECTING, WEIR_ON_REQUEST, WEIR_CONNECT_ACK, "they crossed: the lower rank wins"},
    {WEIR_CONNECTING, WEIR_ON_REDIRECT, WEIR_CONNECTING, "start again on that port"},
    {WEIR_CONNECT_ACK, WEIR_ON_CONFIRM, WEIR_CONNECTED, "send an ack"},
    {WEIR_WAITING_ACK, WEIR_ON_ACK, WEIR_CONNECTED, "send what is queued"},
    {WEIR_WAITING_ACK, WEIR_ON_DATA, WEIR_CONNECTED, "it overtook the ack"},
    {WEIR_CONNECTED, WEIR_ON_CLOSE, WEIR_CLOSING, "queue a FIN on each lane"},
    {WEIR_CONNECTED, WEIR_ON_FIN, WEIR_CLOSING, "ours follow the peer's"},
    {WEIR_CLOSING, WEIR_ON_DRAINED, WEIR_CLOSED, "destroy the QPs"},
    {WEIR_CLOSED, WEIR_ON_FAILURE, WEIR_FAILED, "the peer is gone"},
    {WEIR_CONNECTING, WEIR_ON_FAILURE, WEIR_FAILED, "no reply"},
    {WEIR_CONNECT_ACK, WEIR_ON_FAILURE, WEIR_FAILED, "no confirmation"},
    {WEIR_WAITING_ACK, WEIR_ON_FAILURE, WEIR_FAILED, "no ack"},
    {WEIR_CONNECTED, WEIR_ON_FAILURE, WEIR_FAILED, "the connection broke"},
    {WEIR_CLOSING, WEIR_ON_FAILURE, WEIR_FAILED, "it could not drain"},
    {WEIR_FAILED, WEIR_ON_RECONNECT, WEIR_CONNECTING, "a new epoch"},
    {WEIR_FAILED, WEIR_ON_REQUEST, WEIR_CONNECT_ACK, "the peer tries again"},
};

const struct weir_machine weir_endpoint_machine = {
    WEIR_MACHINE_ENDPOINT,
    "endpoint",
    "One rank's end of its connection to a peer. The side that asks goes through connecting and "
    "waiting-ack, and resends until it is answered; the other side goes through connect-ack, and "
    "answers repeats alike. Each attempt has its own epoch, and messages about older ones are "
    "ignored.",
    &weir_endpoint_state_words,
    &weir_endpoint_trigger_words,
    edges,
    WEIR_LEN(edges),
};
