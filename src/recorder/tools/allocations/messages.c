#include "recorder/tools/allocations/messages.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/program_description.h"

#include <linux/futex.h>
#include <string.h>
#include <time.h>

enum { MAX_BODY_BYTES = HOLDINGS_PER_MESSAGE * sizeof(SiteHolding) };

static struct {
    AllocationMessage message;
    char text[PROGRAM_DESCRIPTION_BYTES];
} start;

void messages_describe_program(const ProgramLaunch *launch) {
    start.message.count = program_describe(launch, &allocation_settings.variables, start.text);
}

void messages_announce(Thread *thread, bool is_forked) {
    start.message.program = tool_next_serial(allocations_self);
    start.message.parent_pid = (int32_t)SYS(SYS_getppid);
    start.message.is_forked = is_forked;
    tool_send(allocations_self, thread, &start, sizeof start.message + start.message.count);
    ring_publish_now(&thread->ring);
}

void messages_send_body(Thread *thread, AllocationMessageKind kind, MessageBody body) {
    uint8_t bytes[sizeof(AllocationMessage) + MAX_BODY_BYTES];
    recorder_assert(body.facts_bytes + body.count * body.item_bytes <= MAX_BODY_BYTES);
    const AllocationMessage message = {kind, start.message.program, .count = (uint32_t)body.count};
    uint8_t *end = mempcpy(bytes, &message, sizeof message);
    if (body.facts_bytes) end = mempcpy(end, body.facts, body.facts_bytes);
    if (body.count) end = mempcpy(end, body.items, body.count * body.item_bytes);
    tool_send(allocations_self, thread, bytes, (size_t)(end - bytes));
}

bool messages_ask_if_ignored(Thread *thread, const SiteFrame *frames, size_t count) {
    // The time-out is for noticing that the host has died.
    static const struct timespec timeout = {.tv_nsec = 100 * 1000 * 1000};
    if (thread->ring.slot == NO_SLOT) return false;
    messages_send_body(thread, ALLOCATIONS_ASK,
                       (MessageBody){.items = frames, count, sizeof *frames});
    AllocationMessage *sent = (AllocationMessage *)(thread->ring.next - count) - 1;
    ring_publish_now(&thread->ring);
    while (sent->answer == SITE_ANSWER_AWAITED && recorder_attached())
        SYS(SYS_futex, &sent->answer, FUTEX_WAIT, SITE_ANSWER_AWAITED, &timeout);
    return sent->answer == SITE_IS_IGNORED;
}
