/* Calling the host. Most hooks are optional, and this is the one place that knows it. */
#include <assert.h>

#include "nic/model.h"

WEIR_DEFINE_WORDS(weir_model_choice_words, "device choice", WEIR_MODEL_CHOICES);
WEIR_DEFINE_WORDS(weir_model_note_words, "device note", WEIR_MODEL_NOTES);

uint32_t weir_model_choose(struct weir_model_device *device, enum weir_model_choice choice,
                           uint32_t count)
{
    if (!device->config.hooks->choose)
        return 0;
    uint32_t answer = device->config.hooks->choose(device->config.host, choice, count);
    assert(answer < count);
    return answer;
}

static void tell(const struct weir_model_device *device, const struct weir_model_note *note)
{
    if (device->config.hooks->observe)
        device->config.hooks->observe(device->config.host, note);
}

void weir_model_observe(struct weir_model_qp *qp, struct weir_model_note note)
{
    note.qp_num = qp->number;
    note.qp_cookie = qp->config.cookie;
    note.to = qp->attr.qp_state;
    if (note.kind != WEIR_MODEL_NOTE_STATE)
        note.from = note.to;
    if (note.packet)
        note.psn = note.packet->psn;
    tell(qp->device, &note);
}

void weir_model_note_packet(struct weir_model_qp *qp, enum weir_model_note_kind kind,
                            const struct weir_model_packet *packet)
{
    weir_model_observe(qp, (struct weir_model_note){.kind = kind, .packet = packet});
}

void weir_model_note_drop(struct weir_model_device *device, struct weir_model_qp *qp,
                          const struct weir_model_packet *packet, const char *why)
{
    struct weir_model_note note = {.kind = WEIR_MODEL_NOTE_DROPPED,
                                   .qp_num = packet->dest_qp,
                                   .psn = packet->psn,
                                   .why = why,
                                   .packet = packet};
    if (qp)
        weir_model_observe(qp, note);
    else
        tell(device, &note);
}

void weir_model_raise(struct weir_model_device *device, enum ibv_event_type type, void *cookie,
                      const char *why)
{
    if (device->config.hooks->event)
        device->config.hooks->event(device->config.host,
                                    &(struct weir_model_event){type, cookie, why});
}
