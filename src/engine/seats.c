// Chooses the processor for a reader's front half, where there are two and the program has one
// thread. The ring is by far the most data, and on some machines a cache line moves slowly between
// processors. So the thread fills its ring and sleeps, the front half empties it on that processor,
// and the back half has the other to itself. All but seat_move() are called under the run's lock.
#include "engine/run.h"

#include <sched.h>

enum { REMEMBERED_US = 200000 };

void seat_note_time(Reader *reader, int64_t front_us, int64_t back_us) {
    reader->recent_front_us += front_us;
    reader->recent_back_us += back_us;
    if (reader->recent_front_us + reader->recent_back_us < REMEMBERED_US) return;
    reader->recent_front_us /= 2;
    reader->recent_back_us /= 2;
}

// A front half that is the larger job by far needs a processor of its own.
static bool front_is_heavy(const Reader *reader) {
    return 3 * reader->recent_front_us > 4 * reader->recent_back_us;
}

// Whether reading can be put off until the thread sleeps. One under a seccomp filter never does.
static bool will_sleep(const Reader *reader) {
    return ring_writer_state(&reader->ring) == WRITER_RUNS &&
           ring_unread_chunks(&reader->ring) < RING_CHUNKS && !reader_is_urgent(reader);
}

unsigned seat_processor(const Reader *reader) {
    return reader->ring.control->processor % PROCESSOR_SLOTS;
}

Seat seat_of_front(const Run *run, const Reader *reader, unsigned processor) {
    const SlotControl *control = reader->ring.control;
    if (run->max_workers != 2 || run->readers.length > 1 || run->failed || reader->front_done ||
        reader->process->ended || control->chunks_read < RING_CHUNKS || front_is_heavy(reader) ||
        !optimisation_on(run->settings.disabled, OPTIMISATION_SEATS))
        return SEAT_ANY;
    if (atomic_load(&control->writer_sleeps))
        return seat_processor(reader) == processor ? SEAT_HERE : SEAT_THERE;
    // While the front half runs, its position and space are not to be looked at.
    return reader->front_busy || will_sleep(reader) ? SEAT_LATER : SEAT_ANY;
}

void seat_move(unsigned processor) {
    cpu_set_t allowed, only;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(processor, &allowed))
        return;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    sched_setaffinity(0, sizeof only, &only);
    sched_setaffinity(0, sizeof allowed, &allowed);
}
