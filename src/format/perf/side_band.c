// linux/perf_event.h gives the layout of each record, at its PERF_RECORD_ constant.
#include "format/perf/side_band.h"

#include "format/perf/sample.h"
#include "symbols/elf_file.h"

// perf names the kernel itself "[kernel.kallsyms]_text". What follows the bracket is the anchor
// (samples/recording_facts.h), whose address stands in place of the offset.
static void map_kernel_code(SampledSystem *system, const char *name, ModuleMapping mapping) {
    if (!g_str_has_prefix(name, KERNEL_MODULE_PATH)) {
        sampled_system_map_kernel_extension(system, name, mapping);
        return;
    }
    RecordingFacts *facts = &system->facts;
    const char *anchor = name + strlen(KERNEL_MODULE_PATH);
    if (facts->kernel_anchor || !*anchor) return;
    facts->kernel_anchor = g_strdup(anchor);
    facts->kernel_anchor_address = mapping.offset;
    facts->kernel_end_address = mapping.end;
}

// MMAP2 has either the device and the inode, or the build id. Returns the build id, or NULL.
static char *take_identity(ByteCursor *body, uint16_t misc, uint64_t *inode) {
    ByteCursor identity = cursor_part(body, 3, sizeof(uint64_t));
    if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        cursor_u64(&identity); // the device
        *inode = cursor_u64(&identity);
        return NULL;
    }
    uint8_t size = (uint8_t)cursor_u32(&identity); // its other three bytes are reserved
    return identity.overran ? NULL : elf_build_id_text(identity.at, MIN(size, PERF_BUILD_ID_BYTES));
}

static void take_mapping(SampledSystem *system, const struct perf_event_header *header,
                         ByteCursor *body) {
    CodeModule module = {.pid = cursor_u32(body)};
    uint32_t tid = cursor_u32(body);
    ModuleMapping mapping = {.start = cursor_u64(body)};
    if (__builtin_add_overflow(mapping.start, cursor_u64(body), &mapping.end))
        mapping.end = UINT64_MAX;
    mapping.offset = cursor_u64(body);
    g_autofree char *build_id = NULL;
    if (header->type == PERF_RECORD_MMAP2) {
        module.build_id = build_id = take_identity(body, header->misc, &module.inode);
        cursor_u64(body); // protection and flags
    }
    module.path = cursor_text(body);
    if (body->overran || !perf_misc_is_of_host(header->misc)) return;
    if ((header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL) {
        bool is_code = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
        sampled_system_map(system, tid, module, mapping, is_code);
        return;
    }
    if (build_id && g_str_has_prefix(module.path, KERNEL_MODULE_PATH))
        module_set_add_build_id(system->modules, KERNEL_MODULE_PATH, build_id);
    map_kernel_code(system, module.path, mapping);
}

// A BPF program or other code that the kernel made.
static void take_kernel_symbol(SampledSystem *system, ByteCursor *body) {
    ModuleMapping mapping = {.start = cursor_u64(body)};
    mapping.end = mapping.start + cursor_u32(body);
    cursor_u16(body); // what kind of code it is
    bool is_removed = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    const char *name = cursor_text(body);
    if (!is_removed) map_kernel_code(system, name, mapping);
}

static void take_name(TaskTable *tasks, uint16_t misc, ByteCursor *body, uint64_t time) {
    uint32_t pid = cursor_u32(body), tid = cursor_u32(body);
    tasks_name(tasks, pid, tid, cursor_text(body), misc & PERF_RECORD_MISC_COMM_EXEC, time);
}

// perf makes up a fork for each thread that was there before the recording, and flags it with
// FORK_EXEC. Such a thread must not get its parent's mappings, since perf goes on to list its own.
static void take_fork_or_exit(TaskTable *tasks, const struct perf_event_header *header,
                              ByteCursor *body) {
    uint32_t pid = cursor_u32(body), parent_pid = cursor_u32(body);
    uint32_t tid = cursor_u32(body), parent_tid = cursor_u32(body);
    uint64_t time = cursor_u64(body);
    if (header->type == PERF_RECORD_EXIT)
        tasks_end(tasks, tid);
    else if (header->misc & PERF_RECORD_MISC_FORK_EXEC || parent_pid == SAMPLE_NO_ID)
        tasks_start(tasks, pid, tid, NULL, time);
    else
        tasks_start(tasks, pid, tid, tasks_find(tasks, parent_pid, parent_tid), time);
}

// The thread that runs from now on is that of the stamp, for a switch in. It is in the body where
// tracing starts, and for a switch out in a recording of whole CPUs. In a recording of single
// threads, a switch out does not say who comes next.
static void take_switch(SpeSamples *spe, const struct perf_event_header *header, ByteCursor *body,
                        PerfStamp stamp) {
    bool is_out = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (header->type == PERF_RECORD_SWITCH && is_out) return;
    if (header->type == PERF_RECORD_ITRACE_START || is_out) {
        stamp.pid = cursor_u32(body);
        stamp.tid = cursor_u32(body);
    }
    if (spe) spe_samples_switch(spe, stamp.cpu, stamp.pid, stamp.tid, stamp.time);
}

static void take_loss(PerfLosses *losses, uint32_t type, ByteCursor *body, uint64_t time) {
    if (type == PERF_RECORD_THROTTLE) losses->throttles++;
    if (type == PERF_RECORD_LOST_SAMPLES) {
        // perf uses the same record for the totals that it adds at the end, which have no time.
        if (time)
            losses->dropped_samples += cursor_u64(body);
        else
            losses->lost_records_in_total += cursor_u64(body);
    }
    if (type == PERF_RECORD_LOST) {
        cursor_u64(body); // the event's id
        losses->lost_records += cursor_u64(body);
    }
    if (type == PERF_RECORD_AUX) {
        cursor_take(body, 2, sizeof(uint64_t)); // the piece's offset and size
        uint64_t flags = cursor_u64(body);
        losses->aux_gaps += (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
        losses->aux_collisions += (flags & PERF_AUX_FLAG_COLLISION) != 0;
    }
}

bool perf_side_band_apply(SideBandTargets targets, const PerfEvent *event,
                          const struct perf_event_header *header, ByteCursor body) {
    PerfStamp stamp = perf_record_stamp(&event->attr, body);
    switch (header->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(targets.system, header, &body);
        break;
    case PERF_RECORD_KSYMBOL:
        take_kernel_symbol(targets.system, &body);
        break;
    case PERF_RECORD_COMM:
        take_name(targets.system->tasks, header->misc, &body, stamp.time);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_fork_or_exit(targets.system->tasks, header, &body);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case PERF_RECORD_ITRACE_START:
        take_switch(targets.spe, header, &body, stamp);
        break;
    default:
        take_loss(targets.losses, header->type, &body, stamp.time);
    }
    return !body.overran;
}
