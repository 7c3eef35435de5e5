#include "samples/tally.h"

#include "base/numbers.h"
#include "profile/builder.h"
#include "symbols/jit_names.h"

// A direct-mapped cache saves the search for a mapping, and then for the instruction's row, for
// nearly every address.
enum { CACHE_BITS = 16 };

struct CachedInstruction {
    uint64_t address;
    uint64_t context; // the address space's version, and is_return as the lowest bit
    uint32_t instruction;
};

// Starts a table with its row 0, which stands for "none".
#define INIT_TABLE(table, Type, key_size) init_table(table, sizeof(Type), key_size, &(Type){0})

static void init_table(ProfileTable *table, size_t row_size, size_t key_size, const void *none) {
    profile_table_init(table, row_size, key_size);
    profile_table_append(table, none);
}

static void init_costs(SampleTally *tally) {
    profile_table_init(&tally->costs, sizeof(TallyCost), sizeof(TallySite) + sizeof(uint32_t));
}

static void clear_event(void *event) {
    g_free(((TallyEvent *)event)->name);
}

void sample_tally_init(SampleTally *tally, ModuleSet *modules, const AddressSpace *kernel_space) {
    *tally = (SampleTally){modules, kernel_space, g_array_new(FALSE, FALSE, sizeof(TallyEvent)),
                           .cache = g_new0(CachedInstruction, 1 << CACHE_BITS)};
    g_array_set_clear_func(tally->events, clear_event);
    INIT_TABLE(&tally->threads, ProfileThread, sizeof(ProfileThread));
    INIT_TABLE(&tally->instructions, TallyInstruction, offsetof(TallyInstruction, sought_rules));
    INIT_TABLE(&tally->frames, TallyFrame, sizeof(TallyFrame));
    INIT_TABLE(&tally->data, TallyData, sizeof(TallyData));
    INIT_TABLE(&tally->branches, ProfileBranch, offsetof(ProfileBranch, taken));
    init_costs(tally);
}

static void free_table(void *table) {
    profile_table_clear(table);
    g_free(table);
}

void sample_tally_clear(SampleTally *tally) {
    for (uint32_t id = 0; id < tally->instructions.count; id++)
        unwind_rules_free(tally_instruction_at(tally, id)->rules);
    ProfileTable *tables[] = {&tally->threads, &tally->instructions, &tally->frames,
                              &tally->data,    &tally->costs,        &tally->branches};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) profile_table_clear(tables[i]);
    g_queue_clear_full(&tally->older_costs, free_table);
    sample_times_abandon(&tally->times);
    g_array_unref(tally->events);
    g_free(tally->cache);
}

uint32_t sample_tally_add_event(SampleTally *tally, TallyEvent event) {
    return g_array_append_val(tally->events, event)->len - 1;
}

uint32_t sample_tally_thread(SampleTally *tally, Task *task) {
    if (!task->tally_thread)
        task->tally_thread = profile_table_intern(
            &tally->threads, &(ProfileThread){task->name, task->pid, task->tid});
    return task->tally_thread;
}

uint32_t sample_tally_data(SampleTally *tally, const Task *task, uint64_t address) {
    if (!address) return 0;
    const ModuleMapping *mapping = address_space_find(task->space, address);
    TallyData data = {.address = address};
    if (mapping)
        data.module = mapping->module;
    else if (address_is_in_kernel(address))
        data.module = module_set_kernel(tally->modules);
    return profile_table_intern(&tally->data, &data);
}

// After a fork, the child names what it compiles, and its parent has named the rest.
static void find_compiled(SampleTally *tally, uint32_t pid, TallyInstruction *instruction) {
    uint64_t address = instruction->offset - instruction->is_return;
    CodeModule *mapper = instruction->module;
    if (mapper->pid != pid) instruction->module = module_set_jit(tally->modules, pid);
    instruction->compiled = module_set_jit_symbol(tally->modules, instruction->module, address);
    if (instruction->compiled || mapper == instruction->module) return;
    instruction->compiled = module_set_jit_symbol(tally->modules, mapper, address);
    if (instruction->compiled) instruction->module = mapper;
}

static uint32_t find_instruction(SampleTally *tally, const AddressSpace *space, uint64_t address,
                                 bool is_return) {
    // A call can be the last instruction of its mapping, so its own last byte is looked up.
    const ModuleMapping *mapping = space ? address_space_find(space, address - is_return) : NULL;
    TallyInstruction instruction = {.offset = address, .is_return = is_return};
    if (mapping)
        instruction.module = mapping->module;
    else if (space == tally->kernel_space)
        instruction.module = module_set_kernel(tally->modules);
    else if (is_return)
        return 0; // code without frame pointers gives endless numbers that are not addresses
    if (mapping && !module_is_absolute(instruction.module)) {
        instruction.offset += mapping->offset - mapping->start;
        // The file is opened now, since a build that is being sampled may soon remove it.
        module_set_file(tally->modules, instruction.module);
    }
    if (mapping && mapping->module->kind == MODULE_JIT)
        find_compiled(tally, space->pid, &instruction);
    return profile_table_intern(&tally->instructions, &instruction);
}

uint32_t sample_tally_instruction(SampleTally *tally, const AddressSpace *space, uint64_t address,
                                  bool is_return) {
    if (!space || !space->version) return find_instruction(tally, space, address, is_return);
    uint64_t context = space->version << 1 | is_return;
    // Shifting the context keeps it from cancelling the differences between nearby addresses.
    uint64_t hash = (address + (context << 20)) * HASH_MULTIPLIER;
    CachedInstruction *entry = &tally->cache[hash >> (64 - CACHE_BITS)];
    if (entry->address == address && entry->context == context) return entry->instruction;
    uint32_t id = find_instruction(tally, space, address, is_return);
    const CodeModule *module = tally_instruction_at(tally, id)->module;
    // JIT code changes without any new mapping.
    if (!module || module->kind != MODULE_JIT) *entry = (CachedInstruction){address, context, id};
    return id;
}

// On x86-64, Python 3.12 and 3.13 name a function by calling the interpreter through a stub that
// keeps no frame pointer: sub $8,%rsp; call *%rcx; add $8,%rsp; ret. It may start with endbr64.
static bool is_in_frameless_stub(const TallyInstruction *row, const UnwindMachine *machine) {
    enum { STUB_BYTES = 11, ENDBR_BYTES = 4 };
    if (!row->compiled || !row->is_return || machine != unwind_machine("x86_64")) return false;
    uint64_t size_bytes = row->compiled->end - row->compiled->start;
    return jit_name_is_python(row->compiled->name) &&
           (size_bytes == STUB_BYTES || size_bytes == STUB_BYTES + ENDBR_BYTES);
}

const UnwindRules *sample_tally_unwind_rules(SampleTally *tally, uint32_t instruction,
                                             const UnwindMachine *machine) {
    TallyInstruction *row = profile_table_row(&tally->instructions, instruction);
    if (!row->sought_rules && row->module->kind == MODULE_BINARY) {
        CodeFile *file = module_set_file(tally->modules, row->module);
        uint64_t address = code_file_address(file, row->offset - row->is_return);
        row->rules = unwind_rules_new(machine, code_file_frame(file, address));
    } else if (!row->sought_rules && is_in_frameless_stub(row, machine)) {
        row->rules = unwind_rules_of_x86_64_frame(sizeof(uint64_t));
    }
    row->sought_rules = true;
    return row->rules;
}

void sample_tally_add(SampleTally *tally, TallySite site, uint32_t event, uint64_t cost) {
    uint32_t id = profile_table_intern(&tally->costs, &(TallyCost){site, .event = event});
    TallyCost *row = profile_table_row(&tally->costs, id);
    row->cost += cost;
    row->samples++;
    sample_times_add(&tally->times, id, &row->unlogged, cost);
}

void sample_tally_add_branch(SampleTally *tally, const ProfileBranch *branch) {
    profile_table_add_branch(&tally->branches, branch);
}

// Which frames the costs of earlier intervals lead to, by id. The caller frees it.
static bool *find_used_frames(const SampleTally *tally) {
    bool *is_used = g_new0(bool, tally->frames.count);
    for (const GList *link = tally->older_costs.head; link; link = link->next) {
        const ProfileTable *costs = link->data;
        for (uint32_t id = 0; id < costs->count; id++)
            is_used[((TallyCost *)profile_table_row(costs, id))->site.caller] = true;
    }
    // A caller has a lower id than its callees, so one pass downwards reaches all of them.
    for (uint32_t id = tally->frames.count - 1; id; id--)
        if (is_used[id])
            is_used[((TallyFrame *)profile_table_row(&tally->frames, id))->caller] = true;
    return is_used;
}

// Without this, a long watch would keep every call path that it ever saw. It changes the keys of
// older costs, which is safe because those are never looked up again.
static void forget_unused_frames(SampleTally *tally) {
    g_assert(!tally->costs.count);
    g_autofree bool *is_used = find_used_frames(tally);
    ProfileTable old = tally->frames;
    g_autofree uint32_t *new_ids = g_new0(uint32_t, old.count);
    INIT_TABLE(&tally->frames, TallyFrame, sizeof(TallyFrame));
    for (uint32_t id = 1; id < old.count; id++) {
        TallyFrame frame = *(TallyFrame *)profile_table_row(&old, id);
        frame.caller = new_ids[frame.caller];
        if (is_used[id]) new_ids[id] = sample_tally_frame(tally, &frame);
    }
    for (const GList *link = tally->older_costs.head; link; link = link->next) {
        const ProfileTable *costs = link->data;
        for (uint32_t id = 0; id < costs->count; id++) {
            TallySite *site = &((TallyCost *)profile_table_row(costs, id))->site;
            site->caller = new_ids[site->caller];
        }
    }
    profile_table_clear(&old);
}

void sample_tally_end_interval(SampleTally *tally, unsigned intervals_kept) {
    sample_times_abandon(&tally->times);
    g_queue_push_tail(&tally->older_costs, g_memdup2(&tally->costs, sizeof tally->costs));
    init_costs(tally);
    while (tally->older_costs.length > intervals_kept)
        free_table(g_queue_pop_head(&tally->older_costs));
    forget_unused_frames(tally);
}
