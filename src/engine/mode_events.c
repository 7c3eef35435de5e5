#include "engine/mode_events.h"

#include "engine/real_pages.h"

static bool is_valid(const RecorderSettings *settings, ThreadMode mode) {
    // A sample has this many strata only after years.
    enum { MAX_STRATA = 1 << 24 };
    return settings->switches_modes && mode.traces <= settings->record_blocks &&
           mode.in_window <= 1 && mode.weight <= MAX(settings->sample.max_weight, 1) &&
           mode.stratum < (settings->sample.unit ? MAX_STRATA : 1) &&
           (!mode.weight || (mode.in_window && mode.traces == settings->record_blocks));
}

// A batch has only one mode.
bool mode_event_take(BatchFiller *filler, const EventHeader *header, const void *payload) {
    ThreadReader *reader = filler->reader;
    ModeEvent event;
    memcpy(&event, payload, sizeof event);
    if (!is_valid(&filler->run->settings, event.mode)) return false;
    filler_take_slot_counts(filler, header->instructions, event.syscalls);
    if (reader->has_mode) {
        const bool ends_gap = event.mode.traces && !reader->mode.traces;
        QueuedBatch *queued = filler_batch(filler);
        // With a core, it would be charged to the next block, which has another weight.
        if (!reader->core) queued->uncharged_spin = reader->uncharged_spin;
        reader->uncharged_spin = 0;
        queued->event = (ThreadEvent){.kind = THREAD_RESUMES};
        queued->pending_calls = g_steal_pointer(&reader->pending_calls);
        filler_send(filler, ends_gap ? THEN_THREAD_EVENT : THEN_NOTHING, header->next_address);
    }
    reader->has_mode = true;
    reader->mode = event.mode;
    reader->skips_blocks = reader->core && !event.mode.traces;
    return true;
}

bool mode_event_take_calls(BatchFiller *filler, const void *payload, size_t size_bytes) {
    ThreadReader *reader = filler->reader;
    if (!reader->core) return false;
    if (!reader->pending_calls) reader->pending_calls = g_array_new(FALSE, FALSE, sizeof(SimCall));
    for (size_t i = 0; i < size_bytes / sizeof(PendingCall); i++) {
        const PendingCall call = ((const volatile PendingCall *)payload)[i];
        if (call.block_id > filler->ids.count || reader->pending_calls->len == MAX_PENDING_CALLS)
            return false;
        SimCall known = {.slot = call.slot};
        if (call.block_id)
            known.block =
                filler->run->result->blocks->blocks[filler->ids.numbers[call.block_id - 1]];
        g_array_append_val(reader->pending_calls, known);
    }
    return true;
}

void mode_event_find_pages(BatchFiller *filler) {
    const ThreadReader *reader = filler->reader;
    VirtualMemory *memory = space_memory(reader->space);
    if (!memory) return;
    PageWork work = {0};
    const bool is_complete = real_pages_copy(reader->ring.control->host_pid, memory, &work);
    if (reader->mode.in_window) run_add_gap_faults(filler->run, &work);
    if (is_complete || reader_writer_has_ended(reader)) return;
    run_warn(filler->run,
             "/proc/PID/pagemap did not tell which pages the program touched while it was not "
             "simulated, so page-faults and kernel-cycles may be too high");
}
