// This runs between any two instructions of the program, so it is compiled to use no vector
// register, and saves them before it calls anything that may.
#include "recorder/tools/heap/x86_64/exact_check.h"
#include "recorder/arch/x86_64/switch.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/x86_64/lanes.h"

static void save_vectors(const Context *context) {
    save_components(context->vector_state, context_vector_mask);
}

static void restore_vectors(const Context *context) {
    load_components(context->vector_state, context_vector_mask);
}

static void report(Thread *thread, const AccessDefinition *definition, GuestAddress address) {
    save_vectors(&thread->context);
    faults_bad_access(thread, &(BadAccess){address, definition->size_bytes,
                                           definition->kind != ACCESS_LOAD, BY_INSTRUCTION, NULL});
    restore_vectors(&thread->context);
}

// Code that scans a word at a time may load one that it only partly owns: it cannot cross a page.
static bool is_harmless(const AccessDefinition *definition, GuestAddress address, uint64_t room) {
    uint64_t size_bytes = definition->size_bytes;
    if (definition->kind != ACCESS_LOAD || size_bytes < 4 ||
        heap_settings.memcheck.forbids_partial_loads || ((address | size_bytes) & (size_bytes - 1)))
        return false;
    for (uint64_t offset = 1; !room && marks.exist && offset < size_bytes; offset++)
        room = marks_room(address + offset, 1);
    return room;
}

static void check_element(Thread *thread, const AccessDefinition *definition,
                          GuestAddress address) {
    uint64_t room = marks_room(address, definition->size_bytes);
    if (room < definition->size_bytes && !is_harmless(definition, address, room))
        report(thread, definition, address);
}

static void check_string(Thread *thread, const Access *access, GuestAddress address) {
    const AccessDefinition *definition = &access->definition;
    uint64_t count = thread->context.registers[RCX], size_bytes = definition->size_bytes;
    if (!count || (!in_heap(address) && !marks.exist_outside_heap)) return;
    bool downwards = thread->context.flags & FLAG_DIRECTION;
    // Downwards is rare, and is checked element by element, so a wild count must be cut short.
    count = definition->lanes ? 1 : min_u64(count, downwards ? UINT32_MAX : USER_ADDRESS_LIMIT);
    uint64_t fitting = 0;
    if (downwards)
        while (fitting < count &&
               marks_room(address - fitting * size_bytes, size_bytes) >= size_bytes)
            fitting++;
    else
        fitting = marks_room(address, count * size_bytes) / size_bytes;
    if (fitting < count)
        report(thread, definition, address + (downwards ? -fitting : fitting) * size_bytes);
}

static uint64_t bit_string_offset(const Context *context, const AccessDefinition *definition) {
    unsigned unused_bits = 64 - 8U * definition->size_bytes;
    int64_t bit =
        (int64_t)(context->registers[definition->second_word] << unused_bits) >> unused_bits;
    return (uint64_t)(bit >> 3) & -(uint64_t)definition->size_bytes;
}

void heap_check_access(Thread *thread, const void *data) {
    const Access *access = data;
    const AccessDefinition *definition = &access->definition;
    const Context *context = &thread->context;
    GuestAddress address = context_address(context, &access->address);
    uint64_t span_bytes = (uint64_t)definition->lanes * definition->size_bytes;
    if (definition->form == FORM_PLAIN) {
        check_element(thread, definition, address);
    } else if (definition->form == FORM_BIT_STRING) {
        check_element(thread, definition, address + bit_string_offset(context, definition));
    } else if (definition->form == FORM_STRING) {
        check_string(thread, access, address);
    } else if (definition->form == FORM_GATHER || marks_room(address, span_bytes) < span_bytes) {
        save_vectors(context);
        heap_check_lanes(thread, access, address);
        restore_vectors(context);
    }
}
