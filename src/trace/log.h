// What MISSCOPE_DEBUG shows of the recorder. That holds no descriptor to print on, so its log
// travels in each thread's trace, and its statistics are added up in the arena's header.
#pragma once

#include <stdint.h>

// The payload of an EVENT_LOG. Its pieces follow, each padded to a multiple of 8 bytes.
typedef struct {
    uint32_t topic;        // DebugTopic
    int32_t tid;           // in the thread's own namespace
    char architecture[16]; // of any code, as for disassembler_for()
} LogEvent;

typedef enum {
    LOG_TEXT,              // a line, with no newline and no zero byte
    LOG_GUEST_INSTRUCTION, // one instruction of the program; the pieces after it are its
                           // translation
    LOG_TRANSLATED_CODE,
    LOG_TRANSLATED_DATA, // bytes among that code which are no instructions
    LOG_PIECE_KIND_COUNT,
} LogPieceKind;

// Its bytes follow.
typedef struct {
    uint32_t kind; // LogPieceKind
    uint32_t size_bytes;
    uint64_t address; // of code or data
} LogPiece;

static inline uint64_t log_piece_bytes(uint32_t size_bytes) {
    return sizeof(LogPiece) + ((uint64_t)size_bytes + 7) / 8 * 8;
}

// X(identifier, what it counts), over all processes of a run.
#define RECORDER_STATISTICS(X)                                                                     \
    X(BLOCKS, "blocks translated")                                                                 \
    X(CODE_BYTES, "bytes of code written")                                                         \
    X(STUB_BYTES, "bytes of exit stubs")                                                           \
    X(RECOVERY_POINTS, "recovery points")                                                          \
    X(DEAD_BLOCKS, "blocks dropped")                                                               \
    X(FLUSHES, "flushes of the code cache")                                                        \
    X(DISPATCHES, "dispatches")                                                                    \
    X(RING_WAITS, "waits for a full ring")                                                         \
    X(RING_WAIT_US, "time waiting for a full ring, us")

typedef enum {
#define X(id, text) STATISTIC_##id,
    RECORDER_STATISTICS(X)
#undef X
        STATISTIC_COUNT
} RecorderStatistic;
