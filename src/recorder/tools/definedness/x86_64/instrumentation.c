// Decides which instructions of a block are tracked, and emits the code for each.
#include "recorder/tools/definedness/instrumentation.h"

#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/arch/x86_64/link.h"
#include "recorder/core/code_cache.h"
#include "recorder/tools/definedness/suspicions.h"
#include "recorder/tools/definedness/x86_64/apply.h"
#include "recorder/tools/definedness/x86_64/inline_rules.h"
#include "recorder/tools/definedness/x86_64/paired_branch.h"
#include "recorder/tools/definedness/x86_64/plan.h"
#include "recorder/tools/definedness/x86_64/shadow_code.h"
#include "recorder/tools/definedness/x86_64/stack_growth.h"
#include "recorder/tools/heap/accesses.h"

// Why a thread has left the code cache.
enum { FOUND_TAINTED_REGISTER, FOUND_UNDEFINED_MEMORY };

typedef struct {
    Step step;
    bool flags_are_live; // before the instruction
    bool is_tracked;
    RegisterSet suspects; // those of its registers that may be tainted before it
} PlannedInstruction;

// The block that is being translated.
static struct {
    PlannedInstruction instructions[SHORT_BLOCK_INSTRUCTIONS];
    RegisterSet assumed; // these must not be tainted at its entry
    RegisterSet dead;    // these may be, but it overwrites them unread
} block;

// Flags that nothing reads get no shadow, which spares the many instructions that compute with a
// partly defined value from tainting them.
static void plan_steps(const Instruction *instructions, unsigned count) {
    const bool is_trusted = accesses_scope(instructions[0].pc) == CHECK_NOTHING;
    unsigned live_flags = STATUS_FLAGS;
    for (unsigned i = count; i-- > 0;) {
        PlannedInstruction *planned = &block.instructions[i];
        plan_step(&instructions[i], is_trusted, &planned->step);
        if (!live_flags) planned->step.writes &= ~set_of(FLAGS_INDEX);
        const FlagUse use = plan_flag_use(&instructions[i]);
        live_flags = (live_flags & ~(unsigned)use.overwritten) | use.read;
        planned->flags_are_live = live_flags;
    }
}

static void follow_suspects(const Instruction *instructions, unsigned count) {
    RegisterSet suspects = suspicions_at(instructions[0].pc).registers, met = 0;
    block.assumed = block.dead = 0;
    for (unsigned i = 0; i < count; i++) {
        PlannedInstruction *planned = &block.instructions[i];
        const Step *step = &planned->step;
        const RegisterSet used = step->reads | step->writes, first_met = used & ~met;
        const RegisterSet dead = first_met & suspects & ~step->reads;
        block.assumed |= first_met & ~suspects;
        block.dead |= dead;
        met |= used;
        suspects &= ~dead;
        planned->suspects = used & suspects;
        planned->is_tracked = (step->reads & suspects) || step_is_always_applied(step) ||
                              (step->address_count && suspicions_at(instructions[i].pc).memory);
        suspects = planned->is_tracked ? suspects | step->writes : suspects & ~step->writes;
    }
}

static const uint8_t *emit_exit(Builder *builder, GuestAddress pc, uint8_t reason) {
    return link_emit_stub(builder->space, (Exit){pc, .kind = EXIT_TOOL, .tool_reason = reason},
                          builder->code.at);
}

// Adds the places in memory whose old shadow matters to the step, and returns how many there are.
static unsigned find_tested_memory(const Step *step, Place tested[STEP_MAX_INPUTS + 1]) {
    unsigned count = 0;
    for (unsigned i = 0; i < step->input_count; i++)
        if (step->inputs[i].kind == PLACE_MEMORY) tested[count++] = step->inputs[i];
    if (step->output_count && step->outputs[0].kind == PLACE_MEMORY && step_stores_in_part(step))
        tested[count++] = step->outputs[0];
    return count;
}

// The way for defined values. It jumps to `otherwise` if memory has others, or leaves the cache if
// that is NULL.
static void emit_memory_accesses(Builder *builder, const Instruction *instruction,
                                 const PlannedInstruction *planned, const uint8_t *otherwise) {
    const Step *step = &planned->step;
    Place tested[STEP_MAX_INPUTS + 1];
    const unsigned count = find_tested_memory(step, tested);
    if (count && !otherwise)
        otherwise = emit_exit(builder, instruction->pc, FOUND_UNDEFINED_MEMORY);
    for (unsigned i = 0; i < count; i++)
        emit_test_memory(builder, step->addresses[tested[i].index], tested[i].size_bytes,
                         planned->flags_are_live, otherwise);
    for (unsigned i = 0; i < step->output_count; i++) {
        const Place output = step->outputs[i];
        if (output.kind == PLACE_MEMORY && (!count || tested[count - 1].index != output.index))
            emit_define_memory(builder, step->addresses[output.index], output.size_bytes);
    }
}

static void emit_tracked(Builder *builder, const Instruction *instruction,
                         PlannedInstruction *planned) {
    Step *step = &planned->step;
    if (step->rule == RULE_BRANCH) paired_branch_plan(instruction, step);
    const Register served = builder->r11_serves;
    const HookStub stub = hook_stub_emit(builder, (Hook){apply_step, step}, sizeof *step);
    if (step_is_always_applied(step)) {
        asm_jmp(&builder->code, stub.entry);
    } else if (inline_rules_cover(step, planned->flags_are_live)) {
        emit_test_registers(builder, planned->suspects & step->address_registers,
                            planned->flags_are_live, stub.entry);
        inline_rules_emit(builder, step, planned->suspects, planned->flags_are_live, stub.entry);
    } else {
        emit_test_registers(builder, planned->suspects, planned->flags_are_live, stub.entry);
        emit_memory_accesses(builder, instruction, planned, stub.entry);
    }
    hook_stub_resume_here(builder, stub);
    // The handler may have been called before r11 got what it holds now.
    if (builder->r11_serves != served || step->address_count > 1) builder->r11_serves = NO_REGISTER;
}

// Whether what r11 holds for a register is of no use after the instruction.
static bool ends_service(const Instruction *instruction, Register served) {
    const ZydisInstructionCategory category = instruction->decoded.meta.category;
    return register_in(instruction->written, served) &&
           !(served == RSP && (category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP));
}

void instrumentation_emit(Builder *builder, const Instruction *instruction,
                          const Instruction *end) {
    PlannedInstruction *planned = &block.instructions[builder->state.completed];
    if (planned == block.instructions) {
        plan_steps(instruction, (unsigned)(end - instruction));
        follow_suspects(instruction, (unsigned)(end - instruction));
        if (block.assumed)
            emit_test_registers(builder, block.assumed, planned->flags_are_live,
                                emit_exit(builder, instruction->pc, FOUND_TAINTED_REGISTER));
        emit_define_registers(builder, block.dead, planned->flags_are_live);
    }
    if (planned->is_tracked) {
        emit_tracked(builder, instruction, planned);
    } else {
        emit_memory_accesses(builder, instruction, planned, NULL);
        emit_define_registers(builder, planned->suspects, planned->flags_are_live);
    }
    stack_growth_emit(builder, instruction, end);
    if (ends_service(instruction, builder->r11_serves)) builder->r11_serves = NO_REGISTER;
}

// After a load, the thread goes on with a new block that starts there. That one need not find out
// about the registers for itself.
void instrumentation_take_exit(Thread *thread, uint8_t reason) {
    const GuestAddress pc = thread->context.pc;
    recorder_lock();
    suspicions_add(
        pc, (Suspicion){shadow_registers(thread)->tainted, reason == FOUND_UNDEFINED_MEMORY});
    cache_invalidate(pc, pc + 1);
    recorder_unlock();
}
