#include "recorder/tools/google_benchmark/library.h"

#include <elf.h>
#include <string.h>

#define STATE_PREFIX "_ZN9benchmark5State"

// How each symbol goes on after the prefix. Its parameters differ between versions.
static const char *const symbol_stems[STATE_FUNCTION_COUNT] = {
    [STATE_CONSTRUCTOR] = "C1E",
    [STATE_START_KEEP_RUNNING] = "16StartKeepRunningE",
    [STATE_FINISH_KEEP_RUNNING] = "17FinishKeepRunningE",
    [STATE_PAUSE_TIMING] = "11PauseTimingE",
    [STATE_RESUME_TIMING] = "12ResumeTimingE",
    [STATE_SKIP_WITH_ERROR] = "13SkipWithErrorE",
    [STATE_SKIP_WITH_MESSAGE] = "15SkipWithMessageE",
};

// What follows `start` in the text, or NULL if it starts otherwise.
static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

// The C library's strstr() uses the thread pointer, which is the program's.
static bool contains(const char *text, const char *piece) {
    while (*text && !after(text, piece)) text++;
    return *text;
}

// The constructor of a State from another, which the compiler may emit, is not the one.
static void take_symbol(StateFunctions *found, const char *stem, uint64_t address) {
    if (strchr(stem, '.')) return; // a piece or a variant, such as NAME.cold
    for (StateFunction function = 0; function < STATE_FUNCTION_COUNT; function++) {
        const char *parameters = after(stem, symbol_stems[function]);
        if (!parameters) continue;
        if (function == STATE_CONSTRUCTOR) {
            if (!contains(parameters, "ThreadTimer")) return;
            found->version = *parameters == 'l' || *parameters == 'm' ? BEFORE_1_8 : SINCE_1_8;
        }
        found->addresses[function] = address;
    }
}

static void search_symbols(ElfSection table, ElfSection names, StateFunctions *found) {
    if (!names.size_bytes || names.bytes[names.size_bytes - 1]) return;
    const Elf64_Sym *symbols = (const Elf64_Sym *)table.bytes;
    for (size_t i = 0; i < table.size_bytes / sizeof *symbols; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF || symbols[i].st_name >= names.size_bytes) continue;
        const char *stem = after((const char *)names.bytes + symbols[i].st_name, STATE_PREFIX);
        if (stem) take_symbol(found, stem, symbols[i].st_value);
    }
}

// A linker drops the functions that a program never calls, such as those that pause and skip.
bool library_find_functions(const ElfView *view, StateFunctions *found) {
    *found = (StateFunctions){0};
    search_symbols(elf_view_symbols(view, true), elf_view_section(view, ".dynstr"), found);
    search_symbols(elf_view_symbols(view, false), elf_view_section(view, ".strtab"), found);
    return found->addresses[STATE_CONSTRUCTOR] && found->addresses[STATE_START_KEEP_RUNNING] &&
           found->addresses[STATE_FINISH_KEEP_RUNNING];
}

// A std::string takes four words in libstdc++, and three in libc++.
typedef enum { GNU_STRING_BYTES = 32, LLVM_STRING_BYTES = 24 } StringLayout;

typedef struct {
    GuestAddress characters;
    uint64_t length;
} GuestString;

// Returns false if there is no such string at the address.
static bool find_string(GuestAddress address, StringLayout layout, GuestString *string) {
    enum { LONGEST = 1 << 20 };
    uint64_t words[3];
    if (!guest_read(words, address, sizeof words)) return false;
    if (layout == GNU_STRING_BYTES)
        *string = (GuestString){words[0], words[1]};
    else if (words[0] & 1) // it is on the heap
        *string = (GuestString){words[2], words[1]};
    else
        *string = (GuestString){address + 1, (words[0] & UINT8_MAX) >> 1};
    char end;
    return string->length < LONGEST && guest_read(&end, string->characters + string->length, 1) &&
           !end;
}

static void append_string(char *text, size_t size_bytes, GuestString string) {
    size_t used = strlen(text), length = min_u64(string.length, size_bytes - 1 - used);
    text[guest_read(text + used, string.characters, length) ? used + length : used] = '\0';
}

// A BenchmarkInstance starts with the pieces of its name, which are joined with slashes. Three
// words later it refers to its arguments.
static bool read_name(GuestAddress instance, GuestAddress ranges, StringLayout layout,
                      uint64_t piece_count, char name[HARNESS_TEXT_BYTES + 1]) {
    GuestAddress own_ranges;
    if (!guest_read(&own_ranges, instance + piece_count * layout + 3 * sizeof(uint64_t),
                    sizeof own_ranges) ||
        own_ranges != ranges)
        return false;
    name[0] = '\0';
    for (uint64_t i = 0; i < piece_count; i++) {
        GuestString piece;
        if (!find_string(instance + i * layout, layout, &piece)) return false;
        size_t used = strlen(name);
        if (piece.length && used && used < HARNESS_TEXT_BYTES) memcpy(name + used, "/", 2);
        append_string(name, HARNESS_TEXT_BYTES + 1, piece);
    }
    return *name;
}

static bool take_instance(GuestAddress candidate, GuestAddress ranges, StateArguments *arguments) {
    static const StringLayout layouts[] = {GNU_STRING_BYTES, LLVM_STRING_BYTES};
    enum { PIECES_IN_1_6 = 7, PIECES_SINCE_1_7 = 8, LOWEST_ADDRESS = 1 << 16 };
    if (candidate < LOWEST_ADDRESS || candidate % sizeof(uint64_t)) return false;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        for (uint64_t pieces = PIECES_IN_1_6; pieces <= PIECES_SINCE_1_7; pieces++) {
            if (!read_name(candidate, ranges, layouts[i], pieces, arguments->name)) continue;
            // A later call of the harness may put another benchmark at the same address.
            arguments->identity = candidate;
            for (const char *at = arguments->name; *at; at++)
                arguments->identity = arguments->identity * UINT64_C(0x100000001b3) + (uint8_t)*at;
            return true;
        }
    return false;
}

// Only the BenchmarkInstance has the whole name, and the State is not given it. But the caller
// needs it afterwards, and so keeps it in a register or in its frame.
static bool find_instance(Thread *thread, GuestAddress ranges, StateArguments *arguments) {
    enum { FRAME_WORDS = 128 };
    for (size_t i = 0; i < COUNT_OF(thread->context.registers); i++)
        if (take_instance(thread->context.registers[i], ranges, arguments)) return true;
    for (uint64_t i = 0, word; i < FRAME_WORDS; i++)
        if (guest_read(&word, arch_sp(&thread->context) + i * sizeof word, sizeof word) &&
            take_instance(word, ranges, arguments))
            return true;
    return false;
}

// The library's ThreadTimer.
typedef struct {
    uint8_t measures_process, is_running;
    double start_real_s, start_cpu_s;
    double used_s[3]; // real, CPU and manual
} ThreadTimer;

static bool is_new_timer(GuestAddress address) {
    ThreadTimer timer;
    return guest_read(&timer, address, sizeof timer) && timer.measures_process <= 1 &&
           !timer.is_running && timer.start_real_s == 0 && timer.start_cpu_s == 0 &&
           timer.used_s[0] == 0 && timer.used_s[1] == 0 && timer.used_s[2] == 0;
}

bool library_read_constructor(Thread *thread, StateVersion version, StateArguments *arguments) {
    enum { ITERATIONS, RANGES, THREAD_INDEX, THREAD_COUNT, TIMER };
    unsigned first = version == SINCE_1_8 ? 3 : 2;
    arguments->state = *hook_argument(thread, 1);
    arguments->iterations = hook_argument(thread, first + ITERATIONS);
    arguments->is_first_thread = (int)library_argument(thread, first + THREAD_INDEX) == 0;
    arguments->timer = library_argument(thread, first + TIMER);
    return (!arguments->timer || is_new_timer(arguments->timer)) &&
           find_instance(thread, library_argument(thread, first + RANGES), arguments);
}

void library_read_reason(Thread *thread, StateVersion version, char *text, size_t size_bytes) {
    GuestAddress argument = *hook_argument(thread, 2);
    GuestString string;
    text[0] = '\0';
    if (version == BEFORE_1_8)
        guest_read_string(text, argument, size_bytes);
    else if (find_string(argument, GNU_STRING_BYTES, &string) ||
             find_string(argument, LLVM_STRING_BYTES, &string))
        append_string(text, size_bytes, string);
}

// The header's inline functions use these first members, so their place is part of the ABI.
uint64_t library_iterations_done(GuestAddress state) {
    struct {
        uint64_t left, past_the_count, count;
    } start;
    return guest_read(&start, state, sizeof start) ? start.count + start.past_the_count : 0;
}

void library_set_timer(GuestAddress timer, bool wants_more) {
    double time_s = wants_more ? 0 : 1e6, used_s[] = {time_s, time_s, time_s};
    guest_write(timer + offsetof(ThreadTimer, used_s), used_s, sizeof used_s);
}
