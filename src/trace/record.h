// A thread's trace: 64-bit words, in records that never span chunks.
//
// A block record is a header, then the values from which the block's definition derives its
// addresses. A branch's outcome is the address of whatever comes next. An event record is anything
// else. Published data that ends in a block record ends in a block without a branch.
#pragma once

#include <stdint.h>

enum {
    RECORD_MAX_WORDS = 15, // with the header; its size in bytes fits a signed byte
    RECORD_WORD_BITS = 5,
    // The header is a positive 32-bit number, so that one instruction can store it. Ids start at 1
    // in each address space.
    RECORD_MAX_BLOCK_ID = (1 << (31 - RECORD_WORD_BITS)) - 1,
    MAX_HUGE_RANGES = 4096,
};

static inline uint32_t record_header(uint32_t block_id, unsigned words) {
    return block_id << RECORD_WORD_BITS | words;
}

static inline uint64_t record_block_id(uint64_t header) {
    return header >> RECORD_WORD_BITS;
}

static inline unsigned record_words(uint64_t header) {
    return header & ((1 << RECORD_WORD_BITS) - 1);
}

typedef enum {
    EVENT_PAUSE,         // no payload: its header tells where the last block went
    EVENT_PARTIAL,       // PartialEvent
    EVENT_SIGNAL_ENTER,  // the address of the handler's return-address slot
    EVENT_SIGNAL_RETURN, // the restored stack pointer
    EVENT_HUGE_PAGES,    // every AddressRange with huge pages from now on, rising
    EVENT_SPAWN,         // SpawnEvent
    EVENT_EXEC,          // ExecEvent
    EVENT_SKIP_BLOCKS,  // 1 if the models are to pass over the thread's blocks from here on, else 0
    EVENT_TOOL_MESSAGE, // whatever EventHeader.tool has to say
    EVENT_QUESTION,     // a HostQuestion; the thread waits while SlotControl.awaits_answer is set
    EVENT_LOG,          // LogEvent, in trace/log.h
    EVENT_KERNEL_CALL,  // KernelCall, in trace/kernel_event.h
    EVENT_MEMORY_CHANGE, // MemoryChange, likewise
    EVENT_MEMORY_SEEN,   // the number of a MemoryChange of another thread, which came before this
    EVENT_SYNC,          // SyncEvent, in trace/thread_event.h
    EVENT_SPIN,          // SpinEvent, likewise
    EVENT_SLICE,         // SliceEvent, likewise
    EVENT_MODE,          // ModeEvent, in trace/mode.h
    EVENT_PENDING_CALLS, // PendingCalls, likewise
    EVENT_KIND_COUNT,
} EventKind;

typedef enum {
    ASK_FOR_HOST_PID,        // the host fills in SlotControl.host_pid; see trace/arena.h
    ASK_TO_SEAL_RECORDER,    // HostDescriptors.recorder_fd becomes a copy that is safe to hand out
    ASK_TO_READ_DEFINITIONS, // such as a mapping's, while its descriptor is still open
    ASK_TO_FIND_PAGES,       // that the program has touched while it was not traced
    HOST_QUESTION_COUNT,
} HostQuestion;

#define EVENT_TAG 0xe7e47ac3U

// The tag makes its first word unlike any block's header. The payload follows.
typedef struct {
    uint16_t words; // with this header
    uint8_t kind;   // EventKind
    uint8_t tool;   // the sender of an EVENT_TOOL_MESSAGE: an index into RecorderSettings.tools
    uint32_t tag;
    uint64_t next_address; // where the block before the event went
    uint64_t instructions; // SlotControl.instructions at this point
} EventHeader;

// A block that a signal cut short, in place of its record.
typedef struct {
    // Instructions that finished. If none did, the block is a string instruction that got part-way.
    uint64_t completed;
    uint64_t record[RECORD_MAX_WORDS];
} PartialEvent;

typedef struct {
    uint64_t start, end;
} AddressRange;

// Sent before the new thread exists. If it never does, its slots are closed with no pid.
typedef struct {
    uint32_t slot;
    // For a copy of the address space: its own definitions, which continue the parent's first
    // `block_count` and `mapping_count`. NO_SLOT where memory is shared.
    uint32_t definitions_slot;
    uint32_t block_count, mapping_count;
    uint64_t same_process;
} SpawnEvent;

// The thread goes on in a new program. Every other thread of its process is gone.
typedef struct {
    uint64_t definitions_slot;
    uint64_t syscalls; // SlotControl.syscalls at this point
    char old_name[16];
    int64_t old_tid;
} ExecEvent;
