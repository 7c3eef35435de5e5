// The stack that a program starts with, byte for byte as the kernel lays it out. From the top:
//     the file's name | environment | arguments | platform | random bytes | vectors | argc
// With ToolNeeds.fixes_stack_layout, the parts start at fixed addresses, whatever their sizes.
#include "recorder/linux/loader.h"

#include "recorder/arch/x86_64/emulate.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/memory.h"
#include "recorder/linux/sys.h"

#include <string.h>

enum { RANDOM_BYTES = 16, PINNED_PART_BYTES = 64 * 1024 };

static const char platform[] = "x86_64";

static unsigned argument_count(const ProgramLaunch *launch, const Program *program) {
    // A program started with no arguments gets one empty one.
    unsigned given = (unsigned)max_u64(launch->argument_count, 1);
    return program->script_word_count ? program->script_word_count + given - 1 : given;
}

static const char *argument(const ProgramLaunch *launch, const Program *program, unsigned index) {
    unsigned words = program->script_word_count;
    if (index < words) return program->script_words[words - 1 - index];
    return launch->argument_count ? launch->arguments[words ? index - words + 1 : index] : "";
}

static bool is_passed_on(uint64_t type) {
    enum { RSEQ_FEATURE_SIZE = 27, RSEQ_ALIGN = 28 };
    if (type == AT_MINSIGSTKSZ) return !cpuid_is_pinned(); // libc then works it out from CPUID
    if (type == AT_SYSINFO_EHDR) return !tools_clock_keeper();
    return !tool_needs.fixes_stack_layout || (type != RSEQ_FEATURE_SIZE && type != RSEQ_ALIGN);
}

typedef struct {
    GuestAddress strings, platform, random, vectors;
} Layout;

static Layout lay_out(const ProgramLaunch *launch, const Program *program) {
    uint64_t string_bytes = strlen(launch->file) + 1 + 8, words = 1 + 1 + 1 + 2;
    for (unsigned i = 0; i < argument_count(launch, program); i++, words++)
        string_bytes += strlen(argument(launch, program, i)) + 1;
    for (char **entry = launch->environment; *entry; entry++, words++)
        string_bytes += strlen(*entry) + 1;
    for (const Elf64_auxv_t *entry = launch->auxiliary; entry->a_type != AT_NULL; entry++)
        if (is_passed_on(entry->a_type)) words += 2;
    bool pinned = tool_needs.fixes_stack_layout;
    Layout layout = {.strings = STACK_TOP - round_up(string_bytes, pinned ? PINNED_PART_BYTES : 1)};
    layout.platform = round_down(layout.strings, 16) - sizeof platform;
    layout.random = layout.platform - RANDOM_BYTES;
    layout.vectors =
        round_down(layout.random - round_up(8 * words, pinned ? PINNED_PART_BYTES / 4 : 1), 16);
    return layout;
}

uint64_t initial_stack_bytes(const ProgramLaunch *launch, const Program *program) {
    return STACK_TOP - lay_out(launch, program).vectors;
}

static uint64_t auxiliary_value(const Elf64_auxv_t *own, const Program *program,
                                const LoadedImage *image, const Layout *layout) {
    uint32_t answer[4];
    switch (own->a_type) {
    case AT_PHDR:
        return image->program_headers;
    case AT_PHNUM:
        return program->image.header.e_phnum;
    case AT_ENTRY:
        return image->entry;
    case AT_BASE:
        return image->interpreter_base;
    case AT_SYSINFO_EHDR:
        return image->vdso;
    case AT_PLATFORM:
        return layout->platform;
    case AT_RANDOM:
        memcpy((void *)layout->random, (const void *)own->a_un.a_val, RANDOM_BYTES);
        return layout->random;
    case AT_HWCAP:
        if (!cpuid_is_pinned()) return own->a_un.a_val;
        cpuid_answer(1, 0, answer);
        return answer[3];
    default:
        return own->a_un.a_val;
    }
}

static GuestAddress put_string(GuestAddress *at, const char *text) {
    GuestAddress start = *at;
    *at = (GuestAddress)mempcpy((void *)start, text, strlen(text) + 1);
    return start;
}

InitialStack initial_stack_build(Thread *thread, const ProgramLaunch *launch,
                                 const Program *program, const LoadedImage *image) {
    Layout layout = lay_out(launch, program);
    InitialStack stack = {.pointer = layout.vectors, .arguments.start = layout.strings};
    uint64_t *word = (uint64_t *)layout.vectors;
    GuestAddress text = layout.strings;
    *word++ = argument_count(launch, program);
    for (unsigned i = 0; i < argument_count(launch, program); i++)
        *word++ = put_string(&text, argument(launch, program, i));
    *word++ = 0;
    stack.arguments.end = stack.environment.start = text;
    for (char **entry = launch->environment; *entry; entry++) *word++ = put_string(&text, *entry);
    *word++ = 0;
    stack.environment.end = text;
    GuestAddress file_name = put_string(&text, launch->file);
    memcpy((void *)layout.platform, platform, sizeof platform);

    stack.auxiliary.start = (GuestAddress)word;
    for (const Elf64_auxv_t *own = launch->auxiliary; own->a_type != AT_NULL; own++) {
        if (!is_passed_on(own->a_type)) continue;
        *word++ = own->a_type;
        *word++ =
            own->a_type == AT_EXECFN ? file_name : auxiliary_value(own, program, image, &layout);
    }
    stack.auxiliary.end = (GuestAddress)(word + 2); // the stack is zero there: AT_NULL
    TOOLS_CALL(fill_random, thread, layout.random, RANDOM_BYTES);
    return stack;
}
