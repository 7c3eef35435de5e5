#include "collect/allocations/accounts.h"

#include "collect/common/code_map.h"

static guint hash_frame(const void *frame) {
    return g_int64_hash(&((const HeapFrameInfo *)frame)->address);
}

static gboolean frames_equal(const void *left, const void *right) {
    const HeapFrameInfo *a = left, *b = right;
    return a->address == b->address && a->point.file == b->point.file &&
           a->point.address == b->point.address;
}

static void free_frame(void *data) {
    HeapFrameInfo *frame = data;
    g_clear_pointer(&frame->named, call_stack_free);
    g_free(frame);
}

static void free_site(void *data) {
    HeapSite *site = data;
    g_clear_pointer(&site->histogram, g_array_unref);
    g_free(site);
}

static void clear_snapshot(void *snapshot) {
    g_array_unref(((HeapSnapshot *)snapshot)->holdings);
}

static void free_program(void *data) {
    ProfiledProgram *program = data;
    program_info_clear(&program->info);
    g_ptr_array_unref(program->sites);
    g_array_unref(program->snapshots);
    g_free(program);
}

HeapAccounts *heap_accounts_new(void) {
    HeapAccounts *accounts = g_new0(HeapAccounts, 1);
    accounts->programs = g_ptr_array_new_with_free_func(free_program);
    accounts->code = code_map_new(NULL);
    accounts->frames = g_hash_table_new_full(hash_frame, frames_equal, free_frame, NULL);
    return accounts;
}

void heap_accounts_free(HeapAccounts *accounts) {
    g_ptr_array_unref(accounts->programs);
    g_hash_table_unref(accounts->frames);
    code_map_free(accounts->code);
    warnings_clear(&accounts->warnings);
    g_free(accounts);
}

HeapFrameInfo *heap_accounts_add_frame(HeapAccounts *accounts, uint64_t address, CodePoint point) {
    const HeapFrameInfo wanted = {address, point, .number = g_hash_table_size(accounts->frames)};
    HeapFrameInfo *frame = g_hash_table_lookup(accounts->frames, &wanted);
    if (!frame) g_hash_table_add(accounts->frames, frame = g_memdup2(&wanted, sizeof wanted));
    return frame;
}

ProfiledProgram *heap_accounts_add_program(HeapAccounts *accounts) {
    ProfiledProgram *program = g_new0(ProfiledProgram, 1);
    program->sites = g_ptr_array_new_with_free_func(free_site);
    program->snapshots = g_array_new(false, false, sizeof(HeapSnapshot));
    g_array_set_clear_func(program->snapshots, clear_snapshot);
    g_ptr_array_add(accounts->programs, program);
    return program;
}

void profiled_program_drop_report(ProfiledProgram *program) {
    g_ptr_array_set_size(program->sites, 0);
    g_array_set_size(program->snapshots, 0);
}

const GArray *heap_frame_functions(HeapFrameInfo *frame) {
    if (!frame->named) frame->named = call_stack_new(NULL, &frame->point, 1);
    return call_stack_frames(frame->named);
}

static void add_blocks(BlockSum *sum, BlockSum part) {
    sum->bytes += part.bytes;
    sum->blocks += part.blocks;
}

void site_counts_add(SiteCounts *sum, const SiteCounts *part) {
    add_blocks(&sum->allocated, part->allocated);
    add_blocks(&sum->live, part->live);
    add_blocks(&sum->at_peak, part->at_peak);
    add_blocks(&sum->most, part->most);
    sum->short_lived += part->short_lived;
    sum->lifetimes += part->lifetimes;
    sum->read_bytes += part->read_bytes;
    sum->written_bytes += part->written_bytes;
}

SiteCounts profiled_program_totals(const ProfiledProgram *program) {
    SiteCounts totals = {0};
    for (guint i = 0; i < program->sites->len; i++)
        site_counts_add(&totals, &((const HeapSite *)program->sites->pdata[i])->facts.counts);
    return totals;
}

const ProfiledProgram *heap_accounts_largest(const HeapAccounts *accounts) {
    const ProfiledProgram *largest = NULL;
    uint64_t most_bytes = 0;
    for (guint i = 0; i < accounts->programs->len; i++) {
        const ProfiledProgram *program = accounts->programs->pdata[i];
        const uint64_t bytes = profiled_program_totals(program).at_peak.bytes;
        if (!program->has_reported || (largest && bytes <= most_bytes)) continue;
        largest = program;
        most_bytes = bytes;
    }
    return largest;
}

bool heap_accounts_have_allocator(const HeapAccounts *accounts) {
    for (guint i = 0; i < accounts->programs->len; i++)
        if (((const ProfiledProgram *)accounts->programs->pdata[i])->end.has_allocator) return true;
    return false;
}
