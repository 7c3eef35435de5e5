// The host follows a thread's calls through its trace, and so knows nothing of those that were made
// in a gap. When a thread resumes tracing, this tool unwinds its stack, and tells the host which
// calls have yet to return.
#include "recorder/tool.h"
#include "recorder/core/definitions.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/unwind.h"
#include "recorder/tools/pending_calls/protocol.h"

#include <string.h>

enum {
    CALLS_PER_EVENT = 256,
    KNOWN_CALLS = 1021,
    MAX_CALL_BYTES = 16, // on any architecture
};

// The blocks that have been defined for some return addresses, so that a deep recursion needs few.
// The recorder's lock guards them.
static struct {
    GuestAddress returns_to;
    uint32_t block_id;
} known_calls[KNOWN_CALLS];

// Returns 0 if no call of the program's comes before that address.
static uint32_t define_call(GuestAddress returns_to) {
    const Mapping *mapping = address_map_find(returns_to - 1);
    if (!mapping || !(mapping->flags & MAPPING_EXECUTE) || (mapping->flags & MAPPING_RECORDER))
        return 0;
    uint8_t before[MAX_CALL_BYTES];
    const size_t read_bytes = min_u64(sizeof before, returns_to - mapping->start);
    if (!guest_read(before, returns_to - read_bytes, read_bytes)) return 0;
    const uint8_t size_bytes = (uint8_t)arch_call_bytes(before, before + read_bytes);
    if (!size_bytes) return 0;
    BlockFacts facts = {.block = {.address = returns_to - size_bytes,
                                  .size_bytes = size_bytes,
                                  .instruction_count = 1,
                                  .record_words = 1,
                                  .mapping = mapping->definition},
                        .instruction_bytes = {size_bytes}};
    memcpy(facts.code, before + read_bytes - size_bytes, size_bytes);
    return define_block(&facts);
}

static uint32_t block_of_call(GuestAddress returns_to) {
    __auto_type known = &known_calls[returns_to % KNOWN_CALLS];
    if (known->returns_to != returns_to) {
        known->returns_to = returns_to;
        known->block_id = define_call(returns_to);
    }
    return known->block_id;
}

// Returns how many calls it has found, which is less than CALLS_PER_EVENT at the end of the stack.
static size_t find_calls(StackCursor *cursor, PendingCall calls[CALLS_PER_EVENT]) {
    size_t count = 0;
    FrameIdentity frame;
    while (count < CALLS_PER_EVENT && unwind_leave_frame(cursor, &frame)) {
        const bool is_handler = unwind_is_in_signal_return(cursor);
        const uint32_t block_id = is_handler ? 0 : block_of_call(frame.returns_to);
        if (!is_handler && !block_id) break;
        calls[count++] = (PendingCall){block_id, frame.entry_sp};
        if (is_handler) unwind_leave_frame(cursor, &frame); // for the code that it interrupted
    }
    return count;
}

static void send_calls(Thread *thread) {
    StackCursor cursor = unwind_start(&thread->context, thread->context.pc);
    PendingCall calls[CALLS_PER_EVENT];
    size_t count = CALLS_PER_EVENT;
    for (size_t sent = 0; count == CALLS_PER_EVENT && sent < MAX_PENDING_CALLS; sent += count) {
        recorder_lock();
        count = find_calls(&cursor, calls);
        recorder_unlock();
        thread_send_event(thread, EVENT_PENDING_CALLS, calls, count * sizeof *calls);
    }
}

static void forget_code(AddressRange range) {
    if (!(address_map_flags(range.start, range.end) & MAPPING_EXECUTE)) return;
    memset(known_calls, 0, sizeof known_calls);
    if (modules_remove(range)) unwind_forget_rules();
}

static void code_mapped(const Mapping *mapping, int fd, uint64_t file_offset) {
    forget_code((AddressRange){mapping->start, mapping->end});
    modules_add(mapping, fd, file_offset);
}

Tool pending_calls_tool = {
    .name = PENDING_CALLS_TOOL_NAME,
    .code_mapped = code_mapped,
    .unmapping = forget_code,
    .resumes_tracing = send_calls,
};
