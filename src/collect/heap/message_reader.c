#include "collect/heap/message_reader.h"

#include "collect/common/code_map.h"

#include <signal.h>
#include <string.h>

// What is left to read of a message.
typedef struct {
    const SimSender *sender;
    const uint8_t *bytes;
    size_t size_bytes;
} UnreadBytes;

static bool take(UnreadBytes *rest, void *to, size_t size_bytes) {
    if (size_bytes > rest->size_bytes) return false;
    memcpy(to, rest->bytes, size_bytes);
    rest->bytes += size_bytes;
    rest->size_bytes -= size_bytes;
    return true;
}

static CodePoint point_of(const SimSender *sender, CodeMap *code, HeapFrame frame) {
    CodePoint point = {NULL, heap_frame_address(frame)};
    uint32_t mapping;
    if (sender->find_mapping(sender->space, frame >> HEAP_FRAME_ADDRESS_BITS, &mapping))
        point.file = code_map_locate(code, mapping, &point.address);
    return point;
}

static CallStack *keep_stack(HeapFindings *findings, CallStack *new) {
    CallStack *known = g_hash_table_lookup(findings->stacks, new);
    if (known)
        call_stack_free(new);
    else
        g_hash_table_add(findings->stacks, new);
    return known ? known : new;
}

static bool take_text(UnreadBytes *rest, size_t size_bytes, const char **text) {
    if (!size_bytes) return true;
    if (size_bytes > rest->size_bytes || rest->bytes[size_bytes - 1]) return false;
    *text = (const char *)rest->bytes;
    rest->bytes += size_bytes;
    rest->size_bytes -= size_bytes;
    return true;
}

static bool take_stack(UnreadBytes *rest, HeapFindings *findings, CallStack **stack) {
    HeapStackHeader header;
    CodePoint points[HEAP_MAX_FRAMES];
    if (!take(rest, &header, sizeof header) || header.frame_count > HEAP_MAX_FRAMES ||
        header.function[sizeof header.function - 1])
        return false;
    for (size_t i = 0; i < header.frame_count; i++) {
        HeapFrame frame;
        if (!take(rest, &frame, sizeof frame)) return false;
        points[i] = point_of(rest->sender, findings->code, frame);
    }
    if (!header.frame_count) return true;
    CallStack *new = call_stack_new(header.function[0] ? g_intern_string(header.function) : NULL,
                                    points, (guint)header.frame_count);
    *stack = keep_stack(findings, new);
    return true;
}

static bool check_fault(HeapFault *fault) {
    fault->parameter[sizeof fault->parameter - 1] = 0;
    fault->block_name[sizeof fault->block_name - 1] = 0;
    return fault->kind < FAULT_KIND_COUNT && fault->actor < BY_COUNT &&
           fault->block_kind < BLOCK_KIND_COUNT && fault->use < USE_COUNT &&
           fault->origin < ORIGIN_COUNT;
}

static bool unpack_question(const UnreadBytes *rest, UnpackedMessage *unpacked) {
    const HeapMessage *message = &unpacked->message;
    if (rest->size_bytes != sizeof(HeapAnswer)) return false;
    HeapAnswer *answer = (HeapAnswer *)((HeapMessage *)rest->sender->in_ring + 1);
    if (answer->state == ANSWER_AWAITED) unpacked->answer = answer;
    if (message->kind == HEAP_SAYS_SEARCH) return message->search.scope < SEARCH_SCOPE_COUNT;
    return message->kind != HEAP_SAYS_END ||
           (message->end.coverage < COVERAGE_COUNT && message->end.signal < NSIG);
}

bool message_unpack(const SimMessage *packed, const SimSender *sender, HeapFindings *findings,
                    UnpackedMessage *unpacked) {
    UnreadBytes rest = {sender, (const uint8_t *)packed->payload, packed->size_bytes};
    *unpacked = (UnpackedMessage){0};
    HeapMessage *message = &unpacked->message;
    if (!take(&rest, message, sizeof *message) || message->kind >= HEAP_MESSAGE_KIND_COUNT)
        return false;
    if (message->kind >= HEAP_FIRST_QUESTION) return unpack_question(&rest, unpacked);
    if (message->kind == HEAP_SAYS_START) {
        unpacked->text = (const char *)rest.bytes;
        return message->start.text_bytes <= rest.size_bytes;
    }
    if (!take_text(&rest, message->text_bytes, &unpacked->text)) return false;
    for (size_t i = 0; rest.size_bytes; i++)
        if (i == G_N_ELEMENTS(unpacked->stacks) ||
            !take_stack(&rest, findings, &unpacked->stacks[i]))
            return false;
    if (message->kind == HEAP_SAYS_EXEC || message->kind == HEAP_SAYS_EXEC_FAILED) return true;
    if (message->kind == HEAP_SAYS_DESCRIPTORS) return true;
    if (message->kind == HEAP_SAYS_PRINT) return unpacked->text != NULL;
    if (message->kind == HEAP_SAYS_FAULT && message->fault.kind == FAULT_OPEN_DESCRIPTOR &&
        !unpacked->stacks[0])
        unpacked->stacks[0] = keep_stack(findings, call_stack_new(NULL, &(CodePoint){0}, 0));
    if (!unpacked->stacks[0]) return false;
    if (message->kind == HEAP_SAYS_DEATH) return message->death.signal < NSIG;
    if (message->kind == HEAP_SAYS_HOLDING) return message->holding.kind < HELD_KIND_COUNT;
    return check_fault(&message->fault);
}
