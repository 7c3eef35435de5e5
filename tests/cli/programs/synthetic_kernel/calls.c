// Takes the place of the C library's calls. In the folder $SYNTHETIC_KERNEL, `machine` is the
// description, and `log` gets a line of JSON for each event that is read, and so was really used.
#define _GNU_SOURCE
#include "kernel.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define SETTING(name) sscanf(line, #name " %d", &machine.name)

Machine machine;
Event *events[MOST_DESCRIPTORS];
int descriptor_limit;

static FILE *open_own_file(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("SYNTHETIC_KERNEL"), name);
    return fopen(path, mode);
}

// A line "code" belongs to the last line "pmu".
static void read_description_line(const char *line) {
    SETTING(version), SETTING(paranoid), SETTING(max_sample_rate), SETTING(max_precise);
    SETTING(cap_sys_admin), SETTING(cap_perfmon), SETTING(cap_ipc_lock);
    SETTING(cpus), SETTING(watchdog_counters), SETTING(idle_reads);
    SETTING(mlock_pages), SETTING(memlock_pages), SETTING(pages_of_other_recordings);
    int cpu;
    uint64_t time_ns;
    if (sscanf(line, "ran %d %" SCNu64, &cpu, &time_ns) == 2) machine.ran_ns[cpu] = time_ns;
    Pmu *pmu = &machine.pmus[machine.pmu_count];
    if (sscanf(line, "pmu %31s %15s %u %d %d %d", pmu->name, pmu->driver, &pmu->type,
               &pmu->first_cpu, &pmu->last_cpu, &pmu->counters) == 6)
        machine.pmu_count++;
    Code code;
    if (sscanf(line, "code %" SCNu64 " %" SCNu64 " %d %" SCNu64, &code.code, &code.per_microsecond,
               &code.generic_type, &code.generic_config) == 4)
        pmu[-1].codes[pmu[-1].code_count++] = code;
}

__attribute__((constructor)) static void start(void) {
    // The watched program has the real kernel. But perf may be a script that starts the real perf.
    if (strcmp(program_invocation_short_name, "misscope") == 0) unsetenv("LD_PRELOAD");
    FILE *file = open_own_file("machine", "re");
    for (char line[256]; fgets(line, sizeof line, file);) read_description_line(line);
    fclose(file);
}

static Event *event_of(int descriptor) {
    return descriptor >= 0 && descriptor < descriptor_limit ? events[descriptor] : NULL;
}

static int fail(int cause) {
    errno = cause;
    return -1;
}

// An eventfd that nobody writes to is a descriptor that poll() waits on for ever.
static int open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader) {
    static int last_id;
    Event *event = calloc(1, sizeof *event);
    *event =
        (Event){*attr, *attr, ++last_id, pid, cpu, .leader = leader < 0 ? event : event_of(leader)};
    event->is_started = !attr->disabled || attr->enable_on_exec;
    int cause = event->leader ? check_open(event) : EBADF;
    int descriptor = cause ? fail(cause) : eventfd(0, EFD_CLOEXEC);
    if (descriptor < 0) return -1;
    events[descriptor] = event;
    if (descriptor >= descriptor_limit) descriptor_limit = descriptor + 1;
    return descriptor;
}

long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++) words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_perf_event_open)
        return open_event((void *)words[0], (int)words[1], (int)words[2], (int)words[3]);
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// The Event stays, since the members of its group still point to it.
int close(int descriptor) {
    if (event_of(descriptor)) events[descriptor] = NULL;
    return REAL(close)(descriptor);
}

static void log_use(const Event *event) {
    const struct perf_event_attr *attr = &event->asked;
    const struct perf_event_mmap_page *ring = event->output ? event->output->ring : NULL;
    FILE *log = open_own_file("log", "ae");
    fprintf(log, "{\"pmu\": \"%s\", \"pid\": %d, \"cpu\": %d", event->pmu->name, event->pid,
            event->cpu);
#define FIELD(name, value) fprintf(log, ", \"" #name "\": %" PRIu64, (uint64_t)(value))
#define ATTR(name) FIELD(name, attr->name)
    FIELD(id, event->id), FIELD(leader, event->leader->id), FIELD(code, event->code);
    FIELD(ring_bytes, ring ? ring->data_size : 0), FIELD(aux_bytes, ring ? ring->aux_size : 0);
    ATTR(type), ATTR(config), ATTR(config1), ATTR(config2), ATTR(sample_period), ATTR(freq);
    ATTR(exclude_user), ATTR(exclude_kernel), ATTR(exclude_hv), ATTR(exclude_idle);
    ATTR(exclude_host), ATTR(exclude_guest), ATTR(precise_ip), ATTR(pinned), ATTR(exclusive);
    ATTR(disabled), ATTR(enable_on_exec), ATTR(inherit), ATTR(inherit_thread);
    fputs("}\n", log);
    fclose(log);
}

ssize_t read(int descriptor, void *buffer, size_t size) {
    Event *event = event_of(descriptor);
    if (!event) return REAL(read)(descriptor, buffer, size);
    if (!event->reads++) log_use(event);
    Count count = count_of(event);
    uint64_t runs = (uint64_t)(event->reads / (machine.idle_reads + 1));
    uint64_t words[4] = {runs * count.value}, *next = words + 1, format = event->attr.read_format;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) *next++ = runs * count.enabled_ns;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) *next++ = runs * count.running_ns;
    memset(buffer, 0, size);
    memcpy(buffer, words, size < sizeof words ? size : sizeof words);
    return (ssize_t)size;
}

// An event that starts at exec gets no request until it is stopped, so it samples then.
int ioctl(int descriptor, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    Event *event = event_of(descriptor);
    if (!event) return REAL(ioctl)(descriptor, request, argument);
    if (request == PERF_EVENT_IOC_ID) *(uint64_t *)argument = (uint64_t)event->id;
    if (request == PERF_EVENT_IOC_ENABLE) event->is_started = true;
    if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
        FOR_EACH_EVENT(member) if (member->leader == event) write_samples(member);
    if (request != PERF_EVENT_IOC_SET_OUTPUT) return 0;
    Event *output = event_of((int)(intptr_t)argument);
    int cause = output ? check_set_output(event, output) : EBADF;
    if (!cause) event->output = output;
    return cause ? fail(cause) : 0;
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    Event *event = event_of(descriptor);
    if (!event) return REAL(mmap)(address, size, protection, flags, descriptor, offset);
    int cause = check_map(event, size / (size_t)getpagesize(), offset != 0);
    if (cause) return fail(cause), MAP_FAILED;
    void *memory = REAL(mmap)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (offset) return event->aux = memory;
    event->output = event;
    event->ring = memory;
    event->ring->data_size = size - (size_t)getpagesize();
    return memory;
}

int munmap(void *address, size_t size) {
    FOR_EACH_EVENT(event) {
        if (address == event->aux)
            event->aux = NULL;
        else if (address == event->ring)
            event->ring = NULL;
        else
            continue;
        release_pages(size / (size_t)getpagesize());
    }
    return REAL(munmap)(address, size);
}

int sched_getcpu(void) {
    int cpu = 0;
    while (!machine.ran_ns[cpu]) cpu++;
    return cpu;
}

int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t *cpus) {
    return 0;
}
