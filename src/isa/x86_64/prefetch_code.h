// The instructions that stand for a software prefetch when one is tried in the simulator. They are
// never run. They wait for no register but the stack pointer, and change none.
#pragma once

#include <stdint.h>

// `nopl (%rax)`, which takes the place of computing the address.
static const uint8_t x86_64_address_ahead_code[] = {0x0f, 0x1f, 0x00};
// `prefetcht0 (%rsp)`
static const uint8_t x86_64_prefetch_code[] = {0x0f, 0x18, 0x0c, 0x24};
