// The code that calls a hook's handler, and the calling convention as handlers need it.
#include "recorder/arch/x86_64/builder.h"
#include "recorder/arch/x86_64/link.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/hooks.h"

// It lies in the translated code, and hook_call in switch.S reads it.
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

void hook_emit_call(Builder *builder, Hook hook, size_t copied_bytes) {
    Emitter *code = &builder->code;
    builder_need_cursor(builder);
    HookSite *site = (HookSite *)(((uintptr_t)code->at + 10 + 7) & ~(uintptr_t)7);
    EMIT(code, 0x4c, 0x8d, 0x15); // lea r10, [site]
    emit_displacement(code, (uint8_t *)site);
    EMIT(code, 0x41, 0xff, 0x22); // jmp [r10]
    code->at = (uint8_t *)(site + 1);
    if (copied_bytes) {
        emit_bytes(code, hook.data, copied_bytes);
        hook.data = site + 1;
    }
    *site = (HookSite){hook_call, hook, builder->fragment.pc + builder->state.completed_bytes,
                       code->at};
    builder->r10_is_programs = builder->r11_is_programs = false;
}

uint64_t *hook_argument(Thread *thread, unsigned number) {
    static const uint8_t registers[] = {RDI, RSI, RDX, RCX, R8, R9};
    return &thread->context.registers[registers[number - 1]];
}

GuestAddress hook_stack_pointer(const Thread *thread) {
    return thread->context.registers[RSP];
}

uint64_t hook_result(const Thread *thread) {
    return thread->context.registers[RAX];
}

void hook_leave_cache(Thread *thread) {
    thread->context.spill = thread->context.registers[RCX];
    thread->context.entry = (const uint8_t *)cache_lookup_missed;
}

void hook_return(Thread *thread, uint64_t result) {
    Context *context = &thread->context;
    context->registers[RAX] = result;
    context->pc = *(const GuestAddress *)context->registers[RSP];
    context->registers[RSP] += 8;
    // As the end of a translated return leaves things.
    context->spill = context->registers[RCX];
    context->entry = cache_lookup_entry(context->pc);
}

// The function is made to return to its own entry, with a mark on top of the stack.
bool hook_await_result(Thread *thread, uint64_t *result) {
    static const uint64_t mark = UINT64_C(0xa3a17ed0a3a17ed0);
    Context *context = &thread->context;
    uint64_t *stack = (uint64_t *)context->registers[RSP];
    if (stack[0] == mark) {
        context->registers[RSP] += 8;
        *result = context->registers[RAX];
        return true;
    }
    if (stack[0] != context->pc || stack[1] != mark) {
        stack[-1] = mark;
        stack[-2] = context->pc;
        context->registers[RSP] -= 16;
    }
    return false;
}
