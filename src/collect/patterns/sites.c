#include "collect/patterns/sites.h"

void sites_init(Sites *sites) {
    profile_table_init(&sites->rows, sizeof(PatternSite), offsetof(PatternSite, block));
    profile_table_append(&sites->rows, &(PatternSite){0});
    sites->plans = g_ptr_array_new_with_free_func(g_free);
}

void sites_clear(Sites *sites) {
    for (uint32_t id = 1; id < sites->rows.count; id++) g_free(sites_row(sites, id)->distances);
    profile_table_clear(&sites->rows);
    g_ptr_array_unref(sites->plans);
}

static void merge_site(PatternSite *sum, const PatternSite *part) {
#define X(name) sum->pattern.name += part->pattern.name;
    PROFILE_PATTERN_COUNTS(X)
#undef X
    sum->log_bytes += part->log_bytes;
    sum->log_pages += part->log_pages;
    sum->page_reuses += part->page_reuses;
    site_vote(sum, part->pattern.stride, part->stride_votes);
    if (!part->distances) return;
    if (!sum->distances) sum->distances = g_new0(SiteDistances, 1);
    distances_merge(&sum->distances->lines, &part->distances->lines);
    distances_merge(&sum->distances->pages, &part->distances->pages);
}

void sites_merge(Sites *sum, const Sites *part) {
    for (uint32_t id = 1; id < part->rows.count; id++) {
        const PatternSite *site = sites_row(part, id);
        if (!site->pattern.misses && !site->pattern.followed && !site->page_reuses &&
            !site->pattern.huge_walks)
            continue;
        PatternSite blank = {site->address, site->mapping, site->block,
                             .instruction = site->instruction};
        merge_site(sites_row(sum, profile_table_intern(&sum->rows, &blank)), site);
    }
}

static BlockPlan *plan_of(Sites *sites, const Block *block) {
    if (block->number >= sites->plans->len)
        g_ptr_array_set_size(sites->plans, (int)block->number + 1);
    void **plan = &sites->plans->pdata[block->number];
    if (!*plan)
        *plan =
            g_malloc0(sizeof(BlockPlan) + block->instruction_count * sizeof(PlannedInstruction));
    return *plan;
}

uint32_t sites_find(Sites *sites, const Block *block, unsigned instruction) {
    PlannedInstruction *planned = &plan_of(sites, block)->instructions[instruction];
    if (planned->site) return planned->site;
    PatternSite site = {block->address, block->mapping, block->number, .instruction = instruction};
    for (unsigned i = 0; i < instruction; i++) site.address += block->instructions[i].size_bytes;
    return planned->site = profile_table_intern(&sites->rows, &site);
}

const BlockPlan *sites_plan(Sites *sites, const Block *block) {
    BlockPlan *plan = plan_of(sites, block);
    if (plan->has_registers) return plan;
    plan->has_registers = true;
    const uint8_t *code = block->code;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        plan->instructions[i].registers =
            instruction_registers(code, block->instructions[i].size_bytes);
        code += block->instructions[i].size_bytes;
    }
    const BlockDetail *detail = block_detail(block);
    for (unsigned i = 0; i < detail->access_count; i++)
        sites_find(sites, block, detail->accesses[i].instruction);
    return plan;
}
