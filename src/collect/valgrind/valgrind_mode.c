#include "collect/valgrind/valgrind_mode.h"

#include "format/callgrind/valgrind_events.h"

const char *valgrind_mode_event_name(SimEvent event) {
    return event == EVENT_SYSTEM_CALLS            ? "sysCount"
           : event == EVENT_SYSTEM_TIME           ? "sysTime"
           : event == EVENT_SYSTEM_PROCESSOR_TIME ? "sysCpuTime"
                                                  : valgrind_event_name(sim_events[event].name);
}
