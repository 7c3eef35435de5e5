// Turns on the recorder's tool for --deterministic, which has nothing to tell the host.
#include "collect/common/collector.h"
#include "recorder/tools/deterministic/protocol.h"

static const SimObserver *start(Collection *collection) {
    static const SimObserver observer = {.tool.name = DETERMINISTIC_TOOL_NAME};
    return collection->deterministic ? &observer : NULL;
}

const Collector deterministic_collector = {.start = start};
