// A call instruction would write to the program's stack. So the code jumps to switch_call_hook, and
// gives it the address of a description that follows the jump:
//     lea r10, [site] | jmp [r10] | padding | HookSite | the copy of the data | the block goes on
#include "recorder/arch/x86_64/hook_site.h"

#include "recorder/arch/x86_64/link.h"
#include "recorder/arch/x86_64/switch.h"

typedef struct {
    void (*trampoline)(void);
    Hook hook;
    GuestAddress pc;
    const uint8_t *resume;
} HookSite;

_Static_assert(offsetof(HookSite, hook.handler) == HOOK_SITE_HANDLER &&
                   offsetof(HookSite, hook.data) == HOOK_SITE_DATA &&
                   offsetof(HookSite, pc) == HOOK_SITE_PC &&
                   offsetof(HookSite, resume) == HOOK_SITE_RESUME,
               "switch.S agrees");

// Returns the site, and where its data starts. It is still to be told where the block goes on.
static HookSite *write_site(const Builder *builder, Assembler *code, Hook hook, size_t copied_bytes,
                            const uint8_t **data_start) {
    asm_lea(code, QWORD, R10, memory_rip_relative(code->at)); // its target is set below
    uint8_t *site_displacement = code->at - sizeof(int32_t);
    asm_jmp_m(code, memory_at(R10, 0));
    *data_start = code->at;
    asm_align(code, _Alignof(HookSite));
    HookSite *site = asm_reserve(code, sizeof *site);
    asm_set_target(code, site_displacement, (const uint8_t *)site);
    if (copied_bytes) {
        asm_bytes(code, hook.data, copied_bytes);
        hook.data = site + 1;
    }
    GuestAddress pc = builder->fragment.pc + builder->state.completed_bytes;
    *site = (HookSite){switch_call_hook, hook, pc, .resume = NULL};
    return site;
}

void hook_site_emit(Builder *builder, Hook hook, size_t copied_bytes) {
    const uint8_t *data_start;
    builder_need_cursor(builder);
    HookSite *site = write_site(builder, &builder->code, hook, copied_bytes, &data_start);
    builder_note_data(builder, data_start);
    site->resume = builder->code.at;
    builder->r10_holds = NO_REGISTER;
    builder->r11_is_programs = false;
}

HookStub hook_stub_emit(Builder *builder, Hook hook, size_t copied_bytes) {
    Assembler code = link_assembler(&builder->space->stubs);
    const uint8_t *entry = code.at, *data_start;
    HookSite *site = write_site(builder, &code, hook, copied_bytes, &data_start);
    asm_align(&code, LINK_STUB_ALIGNMENT_BYTES);
    builder->space->stubs.next = code.at;
    return (HookStub){entry, &site->resume};
}

void hook_stub_resume_here(Builder *builder, HookStub stub) {
    *stub.resume = builder->code.at;
    builder->r10_holds = NO_REGISTER;
}
