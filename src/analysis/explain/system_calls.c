#include "analysis/explain/system_calls.h"

#include "base/text.h"

#include <math.h>

enum {
    MIN_CALLS = 20,       // fewer are no habit of the program's
    MIN_CYCLES = 3000000, // the start and the end of any process take about half as long
    PAGE_BYTES = 4096,
    KIB = 1024,
};

typedef struct {
    const char *names; // with a space before and after each
    const char *advice;
    KernelWork work;
    enum { NO_BYTES, READS_BYTES, WRITES_BYTES } bytes;
} CallFamily;

// The names are the kernel's, and those of libc's wrappers for a profile that has no samples.
// clang-format off
static const CallFamily families[] = {
    {" read readv pread64 pread preadv recvfrom recv recvmsg read_nocancel ",
     "Read larger blocks, of 64K or so, and take the items from that buffer. Or map the file with mmap.",
     .bytes = READS_BYTES},
    {" write writev pwrite64 pwrite pwritev sendto send sendmsg write_nocancel ",
     "Gather the output in a buffer of 64K or so, and write that when it is full.", .bytes = WRITES_BYTES},
    {" open open64 openat openat64 openat2 close close_nocancel open_nocancel stat stat64 lstat fstat"
     " fstat64 fstatat fstatat64 newfstatat statx access faccessat faccessat2 readlink readlinkat ",
     "Keep files open, and remember what you have learnt of a path. In a walk of a tree, take the type "
     "from readdir's d_type, and name files relative to their folder, with openat and fstatat.",
     .bytes = NO_BYTES},
    {" lseek lseek64 ", "Keep track of the position yourself, and use pread and pwrite.", .bytes = NO_BYTES},
    {" fork vfork Fork clone clone3 execve wait4 waitid ",
     "Start fewer processes or threads: keep one, and hand it many items.", .bytes = NO_BYTES},
    {" poll ppoll select pselect6 epoll_wait epoll_pwait nanosleep clock_nanosleep ",
     "Block until there is work, and then handle all that is ready.", .bytes = NO_BYTES},
    {" rt_sigprocmask sigprocmask pthread_sigmask ",
     "Change the signal mask once, outside the loop. sigsetjmp with a mask and swapcontext make this "
     "call each time; _setjmp does not.", .bytes = NO_BYTES},
    {" getrandom ", "Seed a generator once, or fetch many bytes at a time.", .bytes = NO_BYTES},
    {" futex futex_wait futex_wake futex_abstimed_wait_common lll_lock_wait lll_lock_wake ",
     "Hand work from thread to thread in larger batches.", .work = KERNEL_SLEEPS},
    {" mmap mmap64 munmap mremap brk sbrk madvise ", .work = KERNEL_MAPS},
    {" sched_yield ", "Block until there is work.", .work = KERNEL_YIELDS},
    {" exit Exit exit_group getdents64 sendfile sendfile64 copy_file_range splice unlink unlinkat mkdir"
     " mkdirat rmdir ", .work = KERNEL_MUST},
};
// clang-format on

static const CallFamily other_calls = {
    "", "Make the call less often: keep its result, or move it out of the loop.",
    .bytes = NO_BYTES};

static const CallFamily *family_of(const char *system_call) {
    g_autofree char *word = g_strconcat(" ", system_call, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (strstr(families[i].names, word)) return &families[i];
    return &other_calls;
}

KernelWork kernel_work_of(const char *system_call) {
    return family_of(system_call)->work;
}

static const char *name_of(const CallCase *with, const CallCost *cost) {
    return request_index_system_call_name(with->requests, cost);
}

static const char *advice_for(const CallCase *with, const CallCost *cost,
                              const CallFamily *family) {
    const Topic *topic = call_cost_callee(with->costs, cost)->topic;
    if (topic && topic->kernel_advice) return topic->kernel_advice;
    return topic_role(topic) == TOPIC_WAITS ? topic->advice : family->advice;
}

// Fewer calls would still copy the same bytes, and add the same pages to a file.
static double avoidable_cycles(const CallCase *with, const BillItem *item,
                               const CallFamily *family) {
    const CpuKernel *prices = &with->costs->spots->model.kernel; // in hundredths of a cycle
    const RequestSums sums = request_index_system_calls(with->requests, item->cost);
    if (family->bytes == NO_BYTES) return item->kernel_cycles;
    const double bytes = ratio(sums.bytes, sums.count) * item->count;
    const double for_each_byte =
        (double)prices->copy / KIB +
        (family->bytes == WRITES_BYTES ? (double)prices->new_page / PAGE_BYTES : 0);
    const double least = item->count * (prices->call + prices->file_call) / 100;
    return MIN(item->kernel_cycles, MAX(least, item->kernel_cycles - bytes * for_each_byte / 100));
}

static void report_group(const CallCase *with, const Bill *bill) {
    if (bill->cycles < MAX(with->min_cycles, MIN_CYCLES) || bill->count < MIN_CALLS) return;
    g_autoptr(GArray) lines = bill_lines(bill);
    const CallCost *lead = g_array_index(lines, BillLine, 0).largest.cost;
    const char *name = name_of(with, lead);
    const CallFamily *family = family_of(name);
    RequestSums sums = {0};
    double calls = 0;
    BILL_FOREACH(item, bill) {
        if (item->count <= 0 || strcmp(name_of(with, item->cost), name) != 0) continue;
        const RequestSums part = request_index_system_calls(with->requests, item->cost);
        calls += item->count;
        sums.count += part.count > 0 ? item->count : 0;
        sums.bytes += item->count * ratio(part.bytes, part.count);
    }
    Finding *finding = bill_add_finding(with, bill, lines, FINDING_SYSTEM_CALLS);
    GString *text = finding->evidence;
    add_sentence(text, "The system call %s is made %s times", name,
                 text_thousands((uint64_t)round(finding_number(finding, "calls", calls))).text);
    if (lead->callee && family_of(finding->callee) == &other_calls &&
        strcmp(finding->callee, name) != 0)
        g_string_append_printf(text, ", by %s", finding->callee);
    if (family->bytes != NO_BYTES && sums.count > 0)
        g_string_append_printf(
            text, ", for about %s bytes each",
            text_thousands(
                (uint64_t)round(finding_number(finding, "bytes_per_call", sums.bytes / sums.count)))
                .text);
    if (bill->count > 1.1 * calls)
        g_string_append_printf(text, ", with %s related calls",
                               text_thousands((uint64_t)(bill->count - calls)).text);
    g_string_append_printf(
        text, ". Each costs about %s cycles%s.",
        text_thousands(
            (uint64_t)finding_number(finding, "cycles_per_call", bill->cycles / bill->count))
            .text,
        family->bytes != NO_BYTES && sums.count > 0 ? ", besides those for its bytes" : "");
    add_sentence(finding->advice, "%s", advice_for(with, lead, family));
}

void report_system_calls(const CallCase *with, const Bill *bill) {
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)bill_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL);
    BILL_FOREACH(item, bill) {
        if (!item->cost->caller_of_kernel) continue;
        const char *name = name_of(with, item->cost);
        const CallFamily *family = family_of(name);
        char *key = g_strconcat(family == &other_calls ? name : family->names,
                                advice_for(with, item->cost, family), NULL);
        Bill *group = g_hash_table_lookup(by_key, key);
        if (!group) g_ptr_array_add(groups, group = bill_new(with->costs));
        g_hash_table_insert(by_key, key, group);
        g_hash_table_insert(by_site, GUINT_TO_POINTER(item->cost->instruction), group);
        BillItem avoidable = *item;
        avoidable.kernel_cycles = avoidable_cycles(with, item, family);
        bill_add(group, avoidable);
    }
    // The library's work on the way into the kernel goes with its site's calls.
    BILL_FOREACH(item, bill) {
        Bill *group = g_hash_table_lookup(by_site, GUINT_TO_POINTER(item->cost->instruction));
        if (item->cost->caller_of_kernel || !group) continue;
        BillItem sequel = *item;
        sequel.is_sequel = true;
        bill_add(group, sequel);
    }
    for (guint i = 0; i < groups->len; i++) report_group(with, groups->pdata[i]);
}
