#include "format/perf/sample.h"

// Since Linux 6.8, a word of counters for each branch follows the branch stack.
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

// Takes the next field if the record has it, and else gives 0.
static uint64_t word_if(ByteCursor *body, uint64_t is_present) {
    return is_present ? cursor_u64(body) : 0;
}

static const uint64_t read_times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
static const uint64_t read_extras = PERF_FORMAT_ID | PERF_FORMAT_LOST;

// A single event has its value, the times and the extras. A group has the number of its members,
// the times, and then a value and the extras for each.
static ByteCursor take_counts(uint64_t format, ByteCursor *body) {
    if (!(format & PERF_FORMAT_GROUP))
        return cursor_part(body, 1 + perf_field_count(format & (read_times | read_extras)), 8);
    uint64_t count = cursor_u64(body);
    cursor_take(body, perf_field_count(format & read_times), 8);
    return cursor_part(body, count, 8 + 8 * perf_field_count(format & read_extras));
}

bool perf_sample_next_count(const struct perf_event_attr *attr, ByteCursor *counts, uint64_t *value,
                            uint64_t *id) {
    uint64_t format = attr->read_format;
    *value = cursor_u64(counts);
    if (!(format & PERF_FORMAT_GROUP))
        cursor_take(counts, perf_field_count(format & read_times), 8);
    *id = word_if(counts, format & PERF_FORMAT_ID);
    word_if(counts, format & PERF_FORMAT_LOST);
    return !counts->overran;
}

static ByteCursor take_branches(uint64_t fields, ByteCursor *body) {
    uint64_t count = cursor_u64(body);
    word_if(body, fields & PERF_SAMPLE_BRANCH_HW_INDEX);
    ByteCursor branches = cursor_part(body, count, sizeof(struct perf_branch_entry));
    if (fields & BRANCH_COUNTERS) cursor_take(body, count, 8);
    return branches;
}

static void take_registers(uint64_t mask, ByteCursor *body, PerfSample *sample) {
    uint64_t abi = cursor_u64(body);
    ByteCursor registers = cursor_part(body, abi ? perf_field_count(mask) : 0, 8);
    if (abi == PERF_SAMPLE_REGS_ABI_64) sample->registers = registers;
}

// The copy has room of a fixed size. Unless that is 0, a field after it says how much was used.
static ByteCursor take_stack(ByteCursor *body) {
    ByteCursor room = cursor_part(body, cursor_u64(body), 1);
    ByteCursor used = cursor_part(&room, word_if(body, cursor_left(&room)), 1);
    body->overran |= used.overran;
    return used;
}

// The fields that samples and other records share come in the same order.
static void take_thread(uint64_t fields, ByteCursor *body, PerfStamp *stamp) {
    *stamp = (PerfStamp){SAMPLE_NO_ID, SAMPLE_NO_ID, SAMPLE_NO_ID, 0};
    if (fields & PERF_SAMPLE_TID) {
        stamp->pid = cursor_u32(body);
        stamp->tid = cursor_u32(body);
    }
    stamp->time = word_if(body, fields & PERF_SAMPLE_TIME);
}

static void take_cpu(uint64_t fields, ByteCursor *body, PerfStamp *stamp) {
    word_if(body, fields & PERF_SAMPLE_ID);
    word_if(body, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU) stamp->cpu = (uint32_t)cursor_u64(body);
}

// Nothing after the weight is used, so newer kernels may add what they like there.
bool perf_sample_parse(const struct perf_event_attr *attr, ByteCursor body, PerfSample *sample) {
    uint64_t fields = attr->sample_type;
    ByteCursor none = cursor_over(body.at, 0);
    sample->counts = sample->chain = sample->branches = sample->registers = sample->stack = none;
    word_if(&body, fields & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(&body, fields & PERF_SAMPLE_IP);
    take_thread(fields, &body, &sample->stamp);
    sample->data_address = word_if(&body, fields & PERF_SAMPLE_ADDR);
    take_cpu(fields, &body, &sample->stamp);
    uint64_t usual_period = attr->freq ? 1 : MAX(attr->sample_period, 1);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : usual_period;
    if (fields & PERF_SAMPLE_READ) sample->counts = take_counts(attr->read_format, &body);
    if (fields & PERF_SAMPLE_CALLCHAIN) sample->chain = cursor_part(&body, cursor_u64(&body), 8);
    if (fields & PERF_SAMPLE_RAW) cursor_take(&body, cursor_u32(&body), 1);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = take_branches(attr->branch_sample_type, &body);
    if (fields & PERF_SAMPLE_REGS_USER) take_registers(attr->sample_regs_user, &body, sample);
    if (fields & PERF_SAMPLE_STACK_USER) sample->stack = take_stack(&body);
    sample->weight = word_if(&body, fields & PERF_SAMPLE_WEIGHT_TYPE);
    // Of the several latencies in this form of the weight, the first is that of the whole access.
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT) sample->weight = (uint32_t)sample->weight;
    return !body.overran;
}

uint64_t perf_sample_time(const struct perf_event_attr *attr, ByteCursor body) {
    uint64_t fields = attr->sample_type;
    word_if(&body, fields & PERF_SAMPLE_IDENTIFIER);
    word_if(&body, fields & PERF_SAMPLE_IP);
    word_if(&body, fields & PERF_SAMPLE_TID);
    return word_if(&body, fields & PERF_SAMPLE_TIME);
}

PerfStamp perf_record_stamp(const struct perf_event_attr *attr, ByteCursor body) {
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    fields &= attr->sample_id_all ? attr->sample_type : 0;
    cursor_take(&body, cursor_left(&body) - 8 * perf_field_count(fields), 1);
    PerfStamp stamp;
    take_thread(fields, &body, &stamp);
    take_cpu(fields, &body, &stamp);
    return stamp;
}
