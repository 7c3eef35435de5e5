#include "recorder/tools/heap/stack_marks.h"

#include "recorder/core/hooks.h"
#include "recorder/core/recorder.h"
#include "recorder/tools/heap/accesses.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/mappings.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/state.h"

// Past this many frames with marks, further marks on stacks are left out.
enum { MAX_MARKED_FRAMES = 256 };

typedef struct {
    FrameIdentity frame;
    AddressRange range; // holds all of the frame's marks
} MarkedFrame;

static MarkedFrame frames[MAX_MARKED_FRAMES];
static _Atomic unsigned frame_count;

static bool is_same(FrameIdentity a, FrameIdentity b) {
    return a.entry_sp == b.entry_sp && a.returns_to == b.returns_to;
}

static void lift(unsigned index) {
    marks_allow(frames[index].range.start, frames[index].range.end - frames[index].range.start);
    frames[index] = frames[--frame_count];
}

// A frame that longjmp or an exception has left never reaches its return address.
bool stack_marks_lift_stale(Thread *thread, GuestAddress pc, GuestAddress address) {
    unsigned old_count = frame_count;
    for (unsigned i = old_count; i--;) {
        const MarkedFrame *marked = &frames[i];
        FrameIdentity owner;
        bool is_stale = !arch_call_may_be_pending(marked->frame.entry_sp, marked->frame.returns_to);
        if (!is_stale && address >= marked->range.start && address < marked->range.end)
            is_stale = !unwind_find_frame(&thread->context, pc, address, &owner) ||
                       !is_same(owner, marked->frame);
        if (is_stale) lift(i);
    }
    return frame_count != old_count;
}

void stack_marks_at_return(Thread *thread) {
    if (!frame_count) return;
    FrameIdentity left = {arch_sp(&thread->context) - ARCH_CALL_PUSH_BYTES, thread->context.pc};
    heap_lock();
    for (unsigned i = frame_count; i--;)
        if (is_same(frames[i].frame, left)) lift(i);
    heap_unlock();
}

bool stack_marks_admit(Thread *thread, AddressRange range) {
    FrameIdentity frame;
    GuestAddress pc = thread->context.pc - 1;
    if (!unwind_find_frame(&thread->context, pc, range.start, &frame))
        return !mappings_is_stack(range.start);
    if (range.end > frame.entry_sp) return false;
    stack_marks_lift_stale(thread, pc, range.start);
    unsigned index = 0;
    while (index < frame_count && !is_same(frames[index].frame, frame)) index++;
    if (index == MAX_MARKED_FRAMES) return false;
    if (index == frame_count) frames[frame_count++] = (MarkedFrame){frame, range};
    frames[index].range.start = min_u64(frames[index].range.start, range.start);
    frames[index].range.end = max_u64(frames[index].range.end, range.end);
    if (!hooks_find(frame.returns_to).handler)
        hooks_add_at_next_entry(thread, frame.returns_to, heap_return_hook);
    accesses_widen(ALSO_STACK);
    return true;
}
