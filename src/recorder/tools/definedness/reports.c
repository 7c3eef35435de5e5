#include "recorder/tools/definedness/reports.h"

#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/heap/faults.h"

static void report(Thread *thread, UndefinedValue value, Origin origin) {
    value.origin = (UndefinedOrigin)(origin >> ORIGIN_KIND_SHIFT);
    value.created_at = origin % (UINT64_C(1) << ORIGIN_KIND_SHIFT);
    faults_undefined(thread, &value);
}

void report_value(Thread *thread, UndefinedUse use, HeapActor actor, const char *name,
                  Origin origin) {
    report(thread, (UndefinedValue){use, actor, .name = name}, origin);
}

GuestAddress report_buffer(Thread *thread, HeapActor actor, const char *name, GuestAddress start,
                           uint64_t size_bytes) {
    uint64_t defined_bytes = memory_defined_bytes(start, size_bytes);
    if (defined_bytes == size_bytes) return 0;
    GuestAddress bad = start + defined_bytes;
    report(
        thread,
        (UndefinedValue){USE_IN_BUFFER, actor, name, bad, .size_bytes = size_bytes - defined_bytes},
        memory_origin(bad));
    return bad;
}
