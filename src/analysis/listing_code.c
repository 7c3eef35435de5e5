#include "analysis/listing_code.h"

typedef struct {
    ListingStore *store;
    const Profile *profile;
    bool is_inlined;   // only a part of each compiled function is listed
    uint32_t function; // the compiled one that is being merged
    GArray *rows, *measured;
    guint next;               // the first measured row that is not in the listing yet
    ListingRow last_measured; // an unmeasured row knows what this one does about rates
    int source_row;           // that the instructions now stand under, or -1
    bool is_after_gap;        // code has been left out since the last row
} CodeMerger;

static const ListingRow *next_measured(const CodeMerger *merger) {
    if (merger->next == merger->measured->len) return NULL;
    const ListingRow *row = listing_row(merger->measured, merger->next);
    return row->host == merger->function ? row : NULL;
}

static ListingRow take_measured(CodeMerger *merger) {
    ListingRow *row = listing_row(merger->measured, merger->next++);
    merger->last_measured = *row;
    row->targets = NULL;
    return merger->last_measured;
}

// An instruction that the profile has no row for is on no known line, and never ran.
static ListingRow unmeasured(CodeMerger *merger, uint64_t address) {
    ListingRow row = listing_store_blank_row(merger->store, LISTING_INSTRUCTION);
    row.address = address;
    row.host = merger->function;
    row.is_outside = merger->last_measured.is_outside;
    row.knows_executed = merger->last_measured.knows_executed;
    row.knows_taken = merger->last_measured.knows_taken;
    return row;
}

static bool is_on_line(const ListingRow *row, const ListingRow *source) {
    return row->file == source->file && row->line == source->line &&
           row->inlined == source->inlined && row->inlined_call == source->inlined_call;
}

static void append_gap(CodeMerger *merger) {
    GArray *code = merger->rows;
    bool starts_host = !code->len || listing_row(code, code->len - 1)->host != merger->function;
    ListingRow gap = listing_store_blank_row(merger->store, LISTING_GAP);
    gap.host = merger->is_inlined && starts_host ? merger->function : 0;
    if (code->len || gap.host) g_array_append_val(code, gap);
    merger->source_row = -1;
}

static void append_instruction(CodeMerger *merger, ListingRow row) {
    GArray *code = merger->rows;
    if (merger->is_after_gap && !row.is_outside) append_gap(merger);
    merger->is_after_gap = row.is_outside;
    if (row.is_outside) return;
    if (row.line && (merger->source_row < 0 ||
                     !is_on_line(&row, listing_row(code, (guint)merger->source_row)))) {
        ListingRow source = listing_store_blank_row(merger->store, LISTING_SOURCE);
        source.file = row.file;
        source.line = row.line;
        source.inlined = row.inlined;
        source.inlined_call = row.inlined_call;
        source.text = source_text_line(listing_store_source(merger->store, row.file), row.line);
        merger->source_row = (int)code->len;
        g_array_append_val(code, source);
    }
    if (row.line)
        listing_store_add_costs(merger->store, listing_row(code, (guint)merger->source_row)->costs,
                                row.costs);
    g_array_append_val(code, row);
}

// An interrupt or fault that strikes at a branch is not where that branch leads.
static void drop_kernel_targets(const Profile *profile, ListingRow *row) {
    for (guint i = row->targets ? row->targets->len : 0; i--;)
        if (profile_function_is_in_kernel(profile,
                                          g_array_index(row->targets, ListingTarget, i).function))
            g_array_remove_index(row->targets, i);
    if (row->targets && !row->targets->len) g_clear_pointer(&row->targets, g_array_unref);
}

static void describe(CodeMerger *merger, ListingRow *row, const Disassembled *decoded) {
    row->mnemonic = listing_store_keep_text(merger->store, decoded->mnemonic);
    row->operands = listing_store_keep_text(merger->store, decoded->operands);
    row->branch = decoded->branch;
    if (row->branch == BRANCH_NONE) return;
    if (!profile_function_is_in_kernel(merger->profile, merger->function))
        drop_kernel_targets(merger->profile, row);
    if (!decoded->target) return;
    // The profile need not name the target of a direct branch.
    if (!row->targets) listing_row_add_target(row, (ListingTarget){.row = -1, .count = row->taken});
    g_array_index(row->targets, ListingTarget, 0).address = decoded->target;
}

static void merge_run(CodeMerger *merger, const ProfileCode *run, Disassembler *disassemble,
                      Syntax syntax) {
    for (uint64_t offset = 0; offset < run->bytes->len;) {
        uint64_t address = run->address + offset;
        while (next_measured(merger) && next_measured(merger)->address < address)
            append_instruction(merger, take_measured(merger));
        bool is_measured = next_measured(merger) && next_measured(merger)->address == address;
        ListingRow row = is_measured ? take_measured(merger) : unmeasured(merger, address);
        Disassembled decoded;
        disassemble(run->bytes->data + offset, run->bytes->len - offset, address, syntax, &decoded);
        if (!row.is_outside) describe(merger, &row, &decoded);
        append_instruction(merger, row);
        // What ran is an instruction, even inside another: after data, or past a lock prefix.
        const ListingRow *next = next_measured(merger);
        bool overlaps =
            next && next->address > address && next->address - address < decoded.size_bytes;
        offset += overlaps ? next->address - address : decoded.size_bytes;
    }
}

// A call that never ran can still be named, if its callee ran.
static uint32_t function_at(const Profile *profile, uint32_t binary, uint64_t address) {
    for (uint32_t id = 1; id < profile->functions.count; id++)
        if (profile_function(profile, id)->address == address &&
            profile_function(profile, id)->binary == binary)
            return id;
    return 0;
}

static void resolve_target(CodeMerger *merger, GHashTable *row_at, const ListingRow *from,
                           ListingTarget *target) {
    if (!target->address || (target->function && target->function != from->host)) return;
    ListingRow *to = g_hash_table_lookup(row_at, &target->address);
    if (to && to->host != from->host) to = NULL;
    if (!to && !target->function) {
        uint32_t binary = profile_function(merger->profile, from->host)->binary;
        target->function = function_at(merger->profile, binary, target->address);
    }
    if (!to) return;
    target->function = from->host;
    if (from->branch == BRANCH_CALL || from->branch == BRANCH_INDIRECT_CALL ||
        from->branch == BRANCH_RETURN)
        return;
    target->row = (int)(to - listing_row(merger->rows, 0));
    to->is_jump_target = true;
}

static void resolve_targets(CodeMerger *merger) {
    GArray *code = merger->rows;
    g_autoptr(GHashTable) row_at = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < code->len; i++)
        if (listing_row(code, i)->kind == LISTING_INSTRUCTION)
            g_hash_table_insert(row_at, &listing_row(code, i)->address, listing_row(code, i));
    for (guint i = 0; i < code->len; i++) {
        ListingRow *row = listing_row(code, i);
        for (guint t = 0; row->targets && t < row->targets->len; t++)
            resolve_target(merger, row_at, row, &g_array_index(row->targets, ListingTarget, t));
    }
}

static void note_missing_code(const Profile *profile, uint32_t function, bool has_code,
                              const char *architecture, GPtrArray *notes) {
    if (has_code)
        g_ptr_array_add(notes,
                        g_strdup_printf("misscope cannot disassemble '%s' code.", architecture));
    else if (profile_function_is_in_kernel(profile, function))
        g_ptr_array_add(notes,
                        g_strdup("The kernel's code comes from /proc/kcore, which only root may "
                                 "read, or from a vmlinux with its build id."));
    else
        g_ptr_array_add(notes, g_strdup("The profile holds no code of this function."));
}

// Merges the code of the function that the next measured row is in.
static bool merge_function(CodeMerger *merger, Profile *profile, Syntax syntax, GPtrArray *notes,
                           GError **error) {
    merger->last_measured = *listing_row(merger->measured, merger->next);
    merger->function = merger->last_measured.host;
    GError *failure = NULL;
    const GArray *code = profile_code(profile, merger->function, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    if (!code && !listing_row(merger->measured, merger->measured->len - 1)->address) {
        merger->next = merger->measured->len; // the profile knows only lines
        return true;
    }
    const char *architecture =
        profile_binary(profile, profile_function(profile, merger->function)->binary)->architecture;
    Disassembler *disassemble = disassembler_for(architecture);
    if ((!code || !disassemble) && !merger->next)
        note_missing_code(profile, merger->function, code != NULL, architecture, notes);
    merger->is_after_gap = true;
    for (guint i = 0; code && disassemble && i < code->len; i++) {
        merger->is_after_gap = true;
        merge_run(merger, &g_array_index(code, ProfileCode, i), disassemble, syntax);
    }
    while (next_measured(merger)) append_instruction(merger, take_measured(merger));
    return true;
}

GArray *listing_code_new(ListingStore *store, Profile *profile, bool is_inlined, GArray *measured,
                         Syntax syntax, GPtrArray *notes, GError **error) {
    g_autoptr(GArray) rows = listing_rows_new();
    CodeMerger merger = {store, profile, is_inlined, .rows = rows, .measured = measured};
    while (merger.next < measured->len)
        if (!merge_function(&merger, profile, syntax, notes, error)) return NULL;
    resolve_targets(&merger);
    return g_steal_pointer(&rows);
}
