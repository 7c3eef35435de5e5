#include "engine/recorder_log.h"

#include "base/debug.h"
#include "isa/disassembler.h"

#include <inttypes.h>
#include <string.h>

// Code is shown in two columns: an instruction of the program, and beside it its translation.
enum { GUEST_COLUMN_WIDTH = 56 };

typedef struct {
    GString *text;
    Disassembler *disassemble;
    char guest_column[256]; // for the next line, or empty
} LogMessage;

static void add_row(LogMessage *message, const char *translated_column) {
    g_string_append_printf(message->text, "  %-*s | %s\n", GUEST_COLUMN_WIDTH,
                           message->guest_column, translated_column);
    message->guest_column[0] = 0;
}

// Describes the instruction at that offset of the piece, and returns its size.
static uint32_t describe_instruction(const LogMessage *message, const LogPiece *piece,
                                     uint32_t offset, char *text, size_t text_bytes) {
    Disassembled instruction;
    uint64_t address = piece->address + offset;
    message->disassemble((const uint8_t *)(piece + 1) + offset, piece->size_bytes - offset, address,
                         SYNTAX_INTEL, &instruction);
    g_snprintf(text, text_bytes, "%" PRIx64 "  %s %s", address, instruction.mnemonic,
               instruction.operands);
    g_strchomp(text);
    return instruction.size_bytes;
}

static bool add_piece(LogMessage *message, const LogPiece *piece) {
    char column[sizeof message->guest_column];
    switch (piece->kind) {
    case LOG_TEXT:
        g_string_append_printf(message->text, "%.*s\n", (int)piece->size_bytes,
                               (const char *)(piece + 1));
        return true;
    case LOG_GUEST_INSTRUCTION:
        if (!piece->size_bytes) return false;
        if (message->guest_column[0]) add_row(message, ""); // the one before needed no code
        describe_instruction(message, piece, 0, message->guest_column, sizeof column);
        return true;
    case LOG_TRANSLATED_CODE:
        for (uint32_t offset = 0; offset < piece->size_bytes;) {
            offset += describe_instruction(message, piece, offset, column, sizeof column);
            add_row(message, column);
        }
        return true;
    case LOG_TRANSLATED_DATA:
        g_snprintf(column, sizeof column, "%" PRIx64 "  (%" PRIu32 " bytes of data)",
                   piece->address, piece->size_bytes);
        add_row(message, column);
        return true;
    default:
        return false;
    }
}

bool recorder_log_print(const void *payload, size_t size_bytes) {
    if (size_bytes < sizeof(LogEvent)) return false;
    g_autofree LogEvent *event = memcpy(g_malloc(size_bytes), payload, size_bytes);
    event->architecture[sizeof event->architecture - 1] = 0;
    g_autoptr(GString) text = g_string_new("");
    LogMessage message = {.text = text, .disassemble = disassembler_for(event->architecture)};
    if (event->topic >= DEBUG_TOPIC_COUNT || !debug_is_on(event->topic) || !message.disassemble)
        return false;
    g_string_printf(text, "thread %d: ", event->tid);
    for (size_t offset = sizeof *event; offset < size_bytes;) {
        const LogPiece *piece = (const LogPiece *)((const uint8_t *)event + offset);
        size_t room_bytes = size_bytes - offset;
        if (room_bytes < sizeof *piece || room_bytes < log_piece_bytes(piece->size_bytes) ||
            !add_piece(&message, piece))
            return false;
        offset += log_piece_bytes(piece->size_bytes);
    }
    debug_print(event->topic, "%s", text->str);
    return true;
}

void recorder_log_add_statistics(const ArenaHeader *header) {
#define X(id, text) debug_count("recorder: " text, header->statistics[STATISTIC_##id]);
    RECORDER_STATISTICS(X)
#undef X
}
