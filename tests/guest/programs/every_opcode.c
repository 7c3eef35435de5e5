// Tries each opcode, in each encoding, on registers and memory that are undefined. It prints how
// many this processor has, and a hash of what they left behind.
#include <Zydis/Zydis.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <valgrind/memcheck.h>

enum { ROUNDS = 2 };
enum { LEGACY, VEX, EVEX, CODE_BYTES = 4 << 20, SLOT_BYTES = 32, DATA_BYTES = 4096 };

static uint8_t *const data = (uint8_t *)0x10000000; // so that each run has the same addresses
static sigjmp_buf back;
static uint64_t seed = 1, hash, valid_count;

static unsigned below(unsigned limit) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(seed >> 33) % limit;
}

// Every instruction is followed by int3.
static void finish(int signal, siginfo_t *info, void *context) {
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    const uint64_t *vectors = (const uint64_t *)machine->fpregs->_xmm;
    if (signal == SIGTRAP) {
        valid_count++;
        for (unsigned i = REG_RBX; i <= REG_RCX; i++) hash = hash * 31 + machine->gregs[i];
        for (unsigned i = 0; i < 8; i++) hash = hash * 31 + vectors[i];
    }
    siglongjmp(back, 1);
}

// These jump, change segments or the stack, call the system, or give another result each time.
static bool is_left_out(unsigned map, uint8_t opcode) {
    static const uint8_t in_map_1[] = {0x00, 0x01, 0x02, 0x03, 0x05, 0x07, 0x31, 0x33, 0x34,
                                       0x35, 0xa1, 0xa2, 0xa9, 0xae, 0xb2, 0xb4, 0xb5, 0xc7};
    if (map == 1)
        return memchr(in_map_1, opcode, sizeof in_map_1) || opcode >> 4 == 8 || opcode == 0xcc;
    return !map && !(opcode < 0x40 && opcode % 8 < 6) && !(opcode >= 0x80 && opcode < 0x8c) &&
           !(opcode >= 0xd0 && opcode < 0xe0) && opcode >> 1 != 0xf6 / 2 && opcode >> 1 != 0xc0 / 2;
}

// Only registers 0 to 3 are named, and memory at rsi. What follows serves as the immediate.
static void encode(uint8_t *at, unsigned encoding, unsigned map, unsigned prefix, uint8_t opcode,
                   bool in_memory) {
    const unsigned wide = below(2), third = below(2) ? 0 : below(4);
    for (unsigned i = 0; i < SLOT_BYTES; i++) at[i] = (uint8_t)below(256);
    if (encoding == LEGACY) {
        if (prefix) *at++ = (uint8_t) "\x66\xf3\xf2"[prefix - 1];
        if (wide) *at++ = 0x48;
        if (map) *at++ = 0x0f;
        if (map > 1) *at++ = map == 2 ? 0x38 : 0x3a;
    } else {
        *at++ = encoding == VEX ? 0xc4 : 0x62;
        *at++ = (encoding == VEX ? 0xe0 : 0xf0) | map;
        *at++ = wide << 7 | (15 - third) << 3 | (encoding == EVEX || below(2)) << 2 | prefix;
        if (encoding == EVEX) *at++ = (below(4) ? 0x08 : 0x18) | below(3) << 5 | below(2);
    }
    *at++ = opcode;
    *at = in_memory ? below(map ? 4 : 8) << 3 | 6 : 0xc0 | below(4) << 3 | below(4);
    if (!map && opcode < 0x8c) *at &= ~0x20; // that would name rsp
}

// The translator refuses what its decoder does not know.
static bool end_if_known(uint8_t *code) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, SLOT_BYTES, &decoded)))
        return false;
    code[decoded.length] = 0xcc;
    return decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX;
}

static void run(const uint8_t *code) {
    for (unsigned i = 0; i < 256; i++) data[i] = (uint8_t)(i * 37);
    VALGRIND_MAKE_MEM_UNDEFINED(data, 256);
    if (sigsetjmp(back, 0)) return;
    __asm__ volatile("fninit; mov (%%rsi), %%rax; mov 8(%%rsi), %%rbx; movzbl 16(%%rsi), %%ecx\n"
                     "mov 24(%%rsi), %%rdx; mov %%rsi, %%rdi; cmp %%rax, %%rbx\n"
                     ".irp n,0,1,2,3; vmovdqu 32*\\n(%%rsi), %%ymm\\n; .endr\n"
                     "jmp *%1"
                     :
                     : "S"(data), "r"(code)
                     : "rax", "rbx", "rcx", "rdx", "rdi", "memory");
}

int main(void) {
    static char stack[1 << 16];
    uint8_t *code =
        mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *end = code;
    if (mmap(data, DATA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) != data)
        return 1;
    sigaltstack(&(stack_t){stack, .ss_size = sizeof stack}, NULL);
    for (const int *each = (int[]){SIGTRAP, SIGILL, SIGSEGV, SIGBUS, SIGFPE, 0}; *each; each++)
        sigaction(*each,
                  &(struct sigaction){.sa_sigaction = finish,
                                      .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER},
                  NULL);
    for (unsigned encoding = LEGACY; encoding <= EVEX; encoding++)
        for (unsigned map = encoding != LEGACY; map <= 3; map++)
            for (unsigned form = 0; form < 256 * 4 * 2 * ROUNDS; form++) {
                const uint8_t opcode = (uint8_t)form;
                if (encoding == LEGACY && is_left_out(map, opcode)) continue;
                encode(end, encoding, map, form >> 8 & 3, opcode, form >> 10 & 1);
                if (end_if_known(end)) end += SLOT_BYTES;
            }
    mprotect(code, CODE_BYTES, PROT_READ | PROT_EXEC);
    VALGRIND_DISABLE_ERROR_REPORTING;
    for (; code < end; code += SLOT_BYTES) run(code);
    printf("%lu %016lx\n", valid_count, hash);
    return 0;
}
