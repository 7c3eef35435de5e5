// The messages of the tool that samples what a program asks of its allocator and of the kernel. It
// has no settings.
#pragma once

#include <stdint.h>

#define REQUESTS_TOOL_NAME "requests"

enum { REQUEST_MAX_FRAMES = 24, REQUEST_NAME_BYTES = 32 };

typedef enum {
    REQUEST_SYSTEM_CALL,
    REQUEST_BLOCK,
    REQUEST_FOLLOWED_BLOCK, // a REQUEST_FREE will come if it is freed
    // These two have no frames. `stack` and `weight` are those of the block's own message.
    REQUEST_FREE,
    REQUEST_FOREIGN_FREE, // by another thread than the one that allocated it
    REQUEST_KIND_COUNT,
} RequestKind;

typedef struct {
    uint64_t address; // within the call
    uint64_t mapping; // its number in the sender, or 0
} RequestFrame;

typedef struct {
    uint64_t stack;  // a hash of the frames, and of the system call's number
    uint64_t weight; // how many requests this sample stands for
    // The bytes that were asked for or passed. For a call that maps memory, only those that make
    // up for memory which was given back. For a REQUEST_FREE, the block's lifetime: how many more
    // blocks the thread has allocated since.
    uint64_t amount;
    uint32_t kind; // RequestKind
    uint32_t frame_count;
    char system_call[REQUEST_NAME_BYTES];
    RequestFrame frames[REQUEST_MAX_FRAMES]; // innermost first; only `frame_count` are sent
} RequestMessage;
