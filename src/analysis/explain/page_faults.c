#include "analysis/explain/page_faults.h"

#include "analysis/explain/system_calls.h"
#include "base/text.h"

enum {
    PAGE_BYTES = 4096,
    KIB = 1024,
    MIN_FAULTS = 1000,
    // Without samples, so many calls are taken to show that memory comes and goes.
    MIN_MAPPING_CALLS = 32,
    // Every program touches its memory once. That is a finding only if it is much memory, and the
    // summary mentions it from a few huge pages on.
    MIN_MENTIONED_FAULTS = (8 << 20) / PAGE_BYTES,
    MIN_FIRST_FAULTS = (64 << 20) / PAGE_BYTES,
};

// Two things must agree. Pages must have been freed before the end, which shows in the time of the
// calls that free them; and memory must have been taken again after that.
double repeated_fault_share(const CallCase *with) {
    const Spots *spots = with->costs->spots;
    const CpuKernel *prices = &spots->model.kernel; // in hundredths of a cycle
    double calls = 0, cycles = 0, retaken_bytes = 0;
    for (uint32_t id = 0; id < with->costs->rows.count; id++) {
        const CallCost *cost = call_cost(with->costs, id);
        if (!cost->caller_of_kernel ||
            owners_is_in_loader(&with->costs->owners, cost->caller_of_kernel) ||
            kernel_work_of(request_index_system_call_name(with->requests, cost)) != KERNEL_MAPS)
            continue;
        const RequestSums sums = request_index_system_calls(with->requests, cost);
        calls += cost->system_calls;
        cycles += cost->system_call_cycles;
        retaken_bytes += cost->system_calls * ratio(sums.bytes, sums.count);
    }
    // Freeing a page is a fifth of kernel.new_page (model/kernel/costs.c).
    const double freed =
        ratio(MAX(0, 100 * cycles - calls * prices->mapping), prices->new_page / 5.0);
    const double retaken = spots->profile->requests     ? retaken_bytes / PAGE_BYTES
                           : calls >= MIN_MAPPING_CALLS ? freed
                                                        : 0;
    return MIN(1, ratio(MIN(freed, retaken), spots->sum.facts[FACT_PAGE_FAULTS]));
}

// A huge page must still be cleared.
static double share_saved_by_huge_pages(const CpuKernel *prices) {
    return MAX(
        0, 1 - ratio((double)prices->copy * PAGE_BYTES / KIB, prices->fault + prices->new_page));
}

// Faults that only read are far cheaper, and are of files or of memory that is never written.
static bool are_faults_for_new_pages(const Spots *spots, double faults, double cycles) {
    const CpuKernel *prices = &spots->model.kernel;
    return 100 * ratio(cycles, faults) > prices->fault + prices->new_page / 2.0;
}

// Without the padding, the heap grows in steps that are far smaller than a huge page.
static void advise_huge_pages(GString *text) {
    add_sentence(text, "Use huge pages. For malloc, run with "
                       "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000; for "
                       "other memory, call madvise(MADV_HUGEPAGE) before its first use.");
}

bool mention_first_touches(GString *text, const Spots *spots, double min_cycles) {
    const double faults = spots->sum.facts[FACT_PAGE_FAULTS];
    const double cycles = spots->sum.facts[FACT_PAGE_FAULT_CYCLES];
    if (faults < MIN_MENTIONED_FAULTS || !are_faults_for_new_pages(spots, faults, cycles) ||
        cycles * share_saved_by_huge_pages(&spots->model.kernel) < min_cycles)
        return false;
    add_sentence(text,
                 "No findings, but the first use of %s of memory takes %.0f%% of the time, in page "
                 "faults. That is paid once, so it matters only if runs are this short.",
                 text_size(faults * PAGE_BYTES).text, 100 * cycles / spots_whole_cycles(spots));
    advise_huge_pages(text);
    return true;
}

static void advise_keeping(const Bill *bill, double repeated_share, Finding *finding) {
    const BillItem *release = NULL;
    BILL_FOREACH(item, bill)
    if (item->is_sequel && item->cost->instruction &&
        (!release || item->kernel_cycles > release->kernel_cycles))
        release = item;
    add_sentence(finding->evidence,
                 "About %.0f%% are for memory that was given back to the kernel and taken again.",
                 100 * repeated_share);
    add_sentence(finding->advice, "Allocate the memory once, at its full size, and reuse it.");
    if (release && release->cost->allocator)
        add_sentence(finding->advice,
                     "Or make malloc keep what is freed, with mallopt(M_MMAP_MAX, 0) and "
                     "mallopt(M_TRIM_THRESHOLD, -1).");
}

void report_page_faults(const CallCase *with, const Bill *bill, double repeated_share) {
    const Spots *spots = with->costs->spots;
    const bool is_first_use = repeated_share < 0.5 && bill->count >= MIN_FIRST_FAULTS &&
                              are_faults_for_new_pages(spots, bill->count, bill->cycles);
    Bill avoidable = *bill;
    avoidable.cycles *=
        is_first_use ? share_saved_by_huge_pages(&spots->model.kernel) : repeated_share;
    if (avoidable.cycles < with->min_cycles || bill->count < MIN_FAULTS) return;
    g_autoptr(GArray) lines = bill_lines(bill);
    Finding *finding = bill_add_finding(with, &avoidable, lines, FINDING_PAGE_FAULTS);
    add_sentence(finding->evidence, "There are %s page faults, of about %s cycles each.",
                 text_thousands((uint64_t)finding_number(finding, "faults", bill->count)).text,
                 text_thousands((uint64_t)finding_number(finding, "cycles_per_fault",
                                                         bill->cycles / bill->count))
                     .text);
    finding_number(finding, "repeated_share", repeated_share);
    if (!is_first_use) {
        advise_keeping(bill, repeated_share, finding);
        return;
    }
    add_sentence(finding->evidence, "Most are the first use of new memory, %s in all.",
                 text_size(bill->count * PAGE_BYTES).text);
    advise_huge_pages(finding->advice);
    add_sentence(finding->advice, "Or touch less memory: work on the data in pieces, in one buffer "
                                  "that you reuse, and free each result once it is used.");
}
