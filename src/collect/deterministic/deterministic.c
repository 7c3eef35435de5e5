// Turns on the recorder's tool for --deterministic, and notes whether the program used the clock.
#include "collect/common/collector.h"
#include "recorder/tools/deterministic/protocol.h"

typedef struct {
    SimObserver observer;
    DeterministicSettings settings;
    Collection *collection;
    _Atomic unsigned clock_uses;
} Deterministic;

static MessageFate receive(void *self, SimMessage *message, G_GNUC_UNUSED const SimSender *sender) {
    if (message->size_bytes != sizeof(ClockUseMessage)) return MESSAGE_IS_DAMAGED;
    ((Deterministic *)self)->clock_uses++;
    return MESSAGE_IS_DONE;
}

static const SimObserver *start(Collection *collection) {
    if (!collection->deterministic) return NULL;
    Deterministic *own = g_new0(Deterministic, 1);
    own->collection = collection;
    own->settings.clock_rate = collection->clock_rate;
    own->settings.cpu_count = collection->cpu_count;
    own->observer = (SimObserver){
        .self = own,
        .tool = {DETERMINISTIC_TOOL_NAME, &own->settings, sizeof own->settings},
        .receive = receive,
    };
    return &own->observer;
}

// This collector is the first, so no other has narrowed the counts yet.
static bool finish(void *self, SimResult *result, G_GNUC_UNUSED GError **error) {
    const Deterministic *own = self;
    own->collection->found.measures_time = own->clock_uses >= CLOCK_USES_TO_MEASURE;
    own->collection->found.all_instructions = result->counts.of[SIM_INSTRUCTIONS];
    return true;
}

const Collector deterministic_collector = {start, finish, g_free};
