#include "symbols/stray_lines.h"

#include "symbols/address_search.h"
#include "symbols/ownership.h"

#include <string.h>

enum { MAX_STEPS_BACK = 64 }; // runs of stray instructions are short, but one may be a loop

typedef struct {
    uint64_t address;
    uint64_t from; // the instruction that runs on into this one, or else jumps to it; or 0
} LeadIn;

struct LeadIns {
    GArray *instructions; // LeadIn, in address order
};

bool line_is_stray(SourceLine line, const SourceScope *scope) {
    const char *own = scope ? scope->definition.file : NULL;
    return own && line.file && strcmp(own, line.file) != 0 && source_is_system(line.file) &&
           !source_is_system(own);
}

static bool runs_on(BranchKind branch) {
    return branch != BRANCH_JUMP && branch != BRANCH_INDIRECT_JUMP && branch != BRANCH_RETURN;
}

LeadIns *lead_ins_new(const Symbol *symbol, const uint8_t *code, Disassembler *disassemble) {
    GArray *instructions = g_array_new(FALSE, FALSE, sizeof(LeadIn));
    g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(LeadIn));
    Disassembled decoded;
    for (uint64_t at = symbol->start, from = 0; at < symbol->end; at += decoded.size_bytes) {
        disassemble(code + (at - symbol->start), symbol->end - at, at, SYNTAX_DEFAULT, &decoded);
        g_array_append_vals(instructions, &(LeadIn){at, from}, 1);
        if (decoded.branch == BRANCH_JUMP || decoded.branch == BRANCH_CONDITIONAL)
            g_array_append_vals(jumps, &(LeadIn){decoded.target, at}, 1);
        const bool is_padding = decoded.is_nop && !from;
        from = runs_on(decoded.branch) && !is_padding ? at : 0;
    }
    for (guint i = 0; i < jumps->len; i++) {
        const LeadIn *jump = &g_array_index(jumps, LeadIn, i);
        LeadIn *target = (LeadIn *)address_floor(instructions, sizeof(LeadIn), jump->address);
        if (target && target->address == jump->address && !target->from) *target = *jump;
    }
    return g_memdup2(&(LeadIns){instructions}, sizeof(LeadIns));
}

void lead_ins_free(LeadIns *lead_ins) {
    g_array_unref(lead_ins->instructions);
    g_free(lead_ins);
}

SourceLine lead_ins_line(const LeadIns *lead_ins, DebugInfo *info, uint64_t address) {
    const SourceScope *wanted = debug_info_scope(info, address);
    for (int step = 0; step < MAX_STEPS_BACK; step++) {
        const LeadIn *at = address_floor(lead_ins->instructions, sizeof(LeadIn), address);
        if (!at || !at->from) break;
        uint64_t next;
        SourceLine line = debug_info_line(info, address = at->from, &next);
        const SourceScope *scope = debug_info_scope(info, address);
        for (; scope && scope != wanted; scope = scope->caller) line = scope->call;
        if (scope && line.line && !line_is_stray(line, scope)) return line;
    }
    return (SourceLine){0};
}
