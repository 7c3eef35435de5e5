#include "engine/placement.h"

#include <sched.h>

// Some dozens of rings' worth: enough to average over, and soon forgotten when the program enters
// another phase.
enum { REMEMBERED_US = 200000 };

void stage_times_add(StageTimes *times, int64_t l1_us, int64_t later_us) {
    times->l1_us += l1_us;
    times->later_us += later_us;
    if (times->l1_us + times->later_us < REMEMBERED_US) return;
    times->l1_us /= 2;
    times->later_us /= 2;
}

// Placement puts the writer and the L1 stage on one processor. If the L1 stage alone takes a third
// longer than the later ones, the other processor would idle for more time than placement saves.
static bool l1_stage_needs_a_processor(StageTimes times) {
    return 3 * times.l1_us > 4 * times.later_us;
}

Placement placement_choose(const PlacementFacts *facts) {
    if (!facts->ring_has_wrapped || l1_stage_needs_a_processor(facts->times)) return PLACE_ANYWHERE;
    if (facts->writer_sleeps)
        return facts->writer_processor == facts->own_processor ? PLACE_HERE : PLACE_THERE;
    return facts->reading_can_wait ? PLACE_LATER : PLACE_ANYWHERE;
}

void placement_move_to(unsigned processor) {
    cpu_set_t allowed, only;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(processor, &allowed))
        return;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    sched_setaffinity(0, sizeof only, &only);
    sched_setaffinity(0, sizeof allowed, &allowed);
}
