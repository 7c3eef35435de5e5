// What kind of branch a decoded x86-64 instruction is.
#pragma once

#include "trace/branch.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

static inline BranchKind branch_kind(const ZydisDecodedInstruction *instruction) {
    const bool is_direct = instruction->raw.imm[0].is_relative;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return is_direct ? BRANCH_CONDITIONAL : BRANCH_NONE;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return is_direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return is_direct ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
    case ZYDIS_CATEGORY_RET:
        return BRANCH_RETURN;
    default:
        return BRANCH_NONE;
    }
}
