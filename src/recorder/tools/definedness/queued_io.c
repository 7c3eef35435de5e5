#include "recorder/tools/definedness/queued_io.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/definedness/kernel_writes.h"
#include "recorder/tools/definedness/shadow_memory.h"

#include <linux/io_uring.h>

// A program seldom has more than one for each processor. Any further ones are not followed.
enum { MAX_QUEUES = 1024 };
// These are newer than the oldest kernel headers that the project builds with.
enum { SETUP_SQE128 = 1 << 10, SETUP_NO_SQARRAY = 1 << 16 };

typedef struct {
    bool is_used;
    int fd;
    struct io_uring_params layout;
    GuestAddress ring, entries; // each is 0 until it is mapped
    uint32_t seen_tail;
} SubmissionQueue;

static SubmissionQueue queues[MAX_QUEUES];
static unsigned queue_count;

static void add_queue(int fd, GuestAddress parameters) {
    unsigned index = 0;
    while (index < queue_count && queues[index].is_used) index++;
    if (index == MAX_QUEUES) return;
    queue_count += index == queue_count;
    queues[index] = (SubmissionQueue){.fd = fd};
    queues[index].is_used = guest_read(&queues[index].layout, parameters, sizeof queues->layout);
}

static void note_mapping(int fd, uint64_t offset, GuestAddress start) {
    for (SubmissionQueue *queue = queues; queue < queues + queue_count; queue++) {
        if (!queue->is_used || queue->fd != fd) continue;
        if (offset == IORING_OFF_SQ_RING && !queue->ring) queue->ring = start;
        if (offset == IORING_OFF_SQES && !queue->entries) queue->entries = start;
    }
}

void queued_io_note_call(const Syscall *call, long result) {
    const uint64_t *a = call->arguments;
    if (call->number != SYS_io_uring_setup && call->number != SYS_mmap) return;
    recorder_lock();
    if (call->number == SYS_mmap)
        note_mapping((int)a[4], a[5], (GuestAddress)result);
    else
        add_queue((int)result, a[1]);
    recorder_unlock();
}

void queued_io_unmapping(AddressRange range) {
    for (SubmissionQueue *queue = queues; queue < queues + queue_count; queue++)
        if (queue->entries >= range.start && queue->entries < range.end) queue->is_used = false;
}

static void define_request(const Thread *thread, const struct io_uring_sqe *request) {
    switch (request->opcode) {
    case IORING_OP_READ:
    case IORING_OP_READ_FIXED:
    case IORING_OP_RECV:
        return memory_define(request->addr, request->len);
    case IORING_OP_NOP:
    case IORING_OP_WRITE:
    case IORING_OP_WRITE_FIXED:
    case IORING_OP_WRITEV:
    case IORING_OP_SEND:
    case IORING_OP_SENDMSG:
        return;
    default: // a message points to its parts, and those to their bytes
        kernel_writes_define_reachable(thread, request->addr, 2);
        kernel_writes_define_reachable(thread, request->addr2, 0);
    }
}

static void define_new_requests(const Thread *thread, SubmissionQueue *queue) {
    const struct io_uring_params *layout = &queue->layout;
    const uint64_t entry_bytes = sizeof(struct io_uring_sqe) << !!(layout->flags & SETUP_SQE128);
    uint32_t tail;
    if (!guest_read(&tail, queue->ring + layout->sq_off.tail, sizeof tail)) return;
    uint32_t count = (uint32_t)min_u64(tail - queue->seen_tail, layout->sq_entries);
    for (uint32_t position = tail - count; position != tail; position++) {
        uint32_t index = position % layout->sq_entries;
        struct io_uring_sqe request;
        if (((layout->flags & SETUP_NO_SQARRAY) ||
             guest_read(&index, queue->ring + layout->sq_off.array + index * sizeof index,
                        sizeof index)) &&
            guest_read(&request, queue->entries + index * entry_bytes, sizeof request))
            define_request(thread, &request);
    }
    queue->seen_tail = tail;
}

// A call may name its ring by a registered number, so every ring is looked at.
void queued_io_define_submitted(const Thread *thread) {
    recorder_lock();
    for (SubmissionQueue *queue = queues; queue < queues + queue_count; queue++)
        if (queue->is_used && queue->ring && queue->entries) define_new_requests(thread, queue);
    recorder_unlock();
}
