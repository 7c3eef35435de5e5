// The instructions of a listing: the function's code, merged with what was measured in it.
#include "analysis/listing_parts.h"

typedef struct {
    Listing *listing;
    const Profile *profile;
    GArray *measured;
    guint next;         // the first measured row that is not in the listing yet
    ListingRow pattern; // the last measured row, for what an unmeasured one takes after it
    int source_row;     // that the instructions now stand under, or -1
} Merger;

static const ListingRow *next_measured(const Merger *merger) {
    return merger->next < merger->measured->len ? listing_row(merger->measured, merger->next)
                                                : NULL;
}

static ListingRow take_measured(Merger *merger) {
    ListingRow *row = listing_row(merger->measured, merger->next++);
    merger->pattern = *row;
    row->targets = NULL;
    return merger->pattern;
}

// An instruction that the profile has no row for is on no known line, and never ran.
static ListingRow unmeasured(Merger *merger, uint64_t address) {
    ListingRow row = listing_blank_row(merger->listing, LISTING_INSTRUCTION);
    row.address = address;
    row.knows_executed = merger->pattern.knows_executed;
    row.knows_taken = merger->pattern.knows_taken;
    return row;
}

static bool is_on_line(const ListingRow *row, const ListingRow *source) {
    return row->file == source->file && row->line == source->line &&
           row->inlined == source->inlined;
}

static void append_instruction(Merger *merger, ListingRow row) {
    Listing *listing = merger->listing;
    GArray *code = listing->code;
    if (row.line && (merger->source_row < 0 ||
                     !is_on_line(&row, listing_row(code, (guint)merger->source_row)))) {
        ListingRow source = listing_blank_row(listing, LISTING_SOURCE);
        source.file = row.file;
        source.line = row.line;
        source.inlined = row.inlined;
        source.text = source_text_line(source_texts_get(&listing->texts, row.file), row.line);
        merger->source_row = (int)code->len;
        g_array_append_val(code, source);
    }
    if (row.line)
        listing_add_costs(listing, listing_row(code, (guint)merger->source_row)->costs, row.costs);
    g_array_append_val(code, row);
}

// An interrupt or fault that strikes at a branch is not where that branch leads.
static void drop_kernel_targets(const Profile *profile, ListingRow *row) {
    for (guint i = row->targets ? row->targets->len : 0; i--;)
        if (listing_is_in_kernel(profile, g_array_index(row->targets, ListingTarget, i).function))
            g_array_remove_index(row->targets, i);
    if (row->targets && !row->targets->len) g_clear_pointer(&row->targets, g_array_unref);
}

static void describe(Merger *merger, ListingRow *row, const Disassembled *decoded) {
    row->mnemonic = g_string_chunk_insert_const(merger->listing->strings, decoded->mnemonic);
    row->operands = g_string_chunk_insert(merger->listing->strings, decoded->operands);
    row->branch = decoded->branch;
    if (row->branch == BRANCH_NONE) return;
    if (!listing_is_in_kernel(merger->profile, merger->listing->function))
        drop_kernel_targets(merger->profile, row);
    if (!decoded->target) return;
    // A source need not name the target of a direct branch.
    if (!row->targets) listing_add_target(row, (ListingTarget){.row = -1, .count = row->taken});
    g_array_index(row->targets, ListingTarget, 0).address = decoded->target;
}

static void merge_run(Merger *merger, const ProfileCode *run, Disassembler *disassemble,
                      Syntax syntax) {
    for (uint64_t offset = 0; offset < run->bytes->len;) {
        uint64_t address = run->address + offset;
        while (next_measured(merger) && next_measured(merger)->address < address)
            append_instruction(merger, take_measured(merger));
        bool is_measured = next_measured(merger) && next_measured(merger)->address == address;
        ListingRow row = is_measured ? take_measured(merger) : unmeasured(merger, address);
        Disassembled decoded;
        disassemble(run->bytes->data + offset, run->bytes->len - offset, address, syntax, &decoded);
        describe(merger, &row, &decoded);
        append_instruction(merger, row);
        // What ran is an instruction, even inside another: after data, or past a lock prefix.
        const ListingRow *next = next_measured(merger);
        bool overlaps =
            next && next->address > address && next->address - address < decoded.size_bytes;
        offset += overlaps ? next->address - address : decoded.size_bytes;
    }
}

// A call that never ran can still be named, if its callee ran.
static uint32_t function_at(const Profile *profile, uint32_t object, uint64_t address) {
    for (uint32_t id = 1; id < profile->functions.count; id++)
        if (profile_function(profile, id)->address == address &&
            profile_function(profile, id)->object == object)
            return id;
    return 0;
}

static void resolve_target(Merger *merger, GHashTable *row_at, const ListingRow *from,
                           ListingTarget *target) {
    Listing *listing = merger->listing;
    if (!target->address || (target->function && target->function != listing->function)) return;
    ListingRow *to = g_hash_table_lookup(row_at, &target->address);
    if (!to && !target->function) {
        uint32_t object = profile_function(merger->profile, listing->function)->object;
        target->function = function_at(merger->profile, object, target->address);
    }
    if (!to) return;
    target->function = listing->function;
    if (from->branch == BRANCH_CALL || from->branch == BRANCH_INDIRECT_CALL ||
        from->branch == BRANCH_RETURN)
        return;
    target->row = (int)(to - listing_row(listing->code, 0));
    to->is_jump_target = true;
}

static void resolve_targets(Merger *merger) {
    GArray *code = merger->listing->code;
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

void listing_make_code(Listing *listing, const Profile *profile, GArray *measured,
                       const GArray *code, Syntax syntax) {
    if (!measured->len || (!code && !listing_row(measured, measured->len - 1)->address)) return;
    const ProfileFunction *function = profile_function(profile, listing->function);
    const char *architecture = profile_object(profile, function->object)->architecture;
    Disassembler *disassemble = disassembler_for(architecture);
    if (!code && listing_is_in_kernel(profile, listing->function))
        g_ptr_array_add(listing->notes,
                        g_strdup("The kernel's code comes from /proc/kcore, which only root may "
                                 "read, or from a vmlinux with its build id."));
    else if (!code)
        g_ptr_array_add(listing->notes, g_strdup("The profile holds no code of this function."));
    else if (!disassemble)
        g_ptr_array_add(listing->notes,
                        g_strdup_printf("misscope cannot disassemble '%s' code.", architecture));
    Merger merger = {listing, profile, measured, 0, *listing_row(measured, 0), -1};
    for (guint i = 0; code && disassemble && i < code->len; i++) {
        if (i) {
            ListingRow gap = listing_blank_row(listing, LISTING_GAP);
            g_array_append_val(listing->code, gap);
            merger.source_row = -1;
        }
        merge_run(&merger, &g_array_index(code, ProfileCode, i), disassemble, syntax);
    }
    while (next_measured(&merger)) append_instruction(&merger, take_measured(&merger));
    resolve_targets(&merger);
}
