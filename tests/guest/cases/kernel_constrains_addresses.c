// The kernel chooses the address of some mappings itself, or has rules for it. What this machine or
// user cannot have is left out, natively and translated alike.
#include "check.h"

#include <linux/aio_abi.h>
#include <linux/bpf.h>
#include <linux/if_packet.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <sys/shm.h>
#include <sys/socket.h>

#define HUGE_PAGE (2 * MIB)
#define GIB (1UL << 30)

enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

static void *map_shared(long fd, size_t size, int protection, off_t offset) {
    void *start = mmap(NULL, size, protection, MAP_SHARED, (int)fd, offset);
    CHECK(start != MAP_FAILED);
    return start;
}

static void check_provided_buffers(long ring) {
    enum { KERNEL_ALLOCATES = 1, OFFSET = 0x80000000 }; // since Linux 6.4
    struct {
        uint64_t address;
        uint32_t count;
        uint16_t group, flags;
        uint64_t unused[3];
    } buffers = {.count = 8, .flags = KERNEL_ALLOCATES};
    if (syscall(SYS_io_uring_register, ring, IORING_REGISTER_PBUF_RING, &buffers, 1)) return;
    memset(map_shared(ring, PAGE, READ_WRITE, OFFSET), 0, PAGE);
    puts("provided buffers");
}

static void check_io_uring(void) {
    struct io_uring_params setup = {0};
    long ring = syscall(SYS_io_uring_setup, 4, &setup);
    if (ring < 0) return;
    char *queues = map_shared(ring, PAGE, READ_WRITE, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entries = map_shared(ring, PAGE, READ_WRITE, IORING_OFF_SQES);
    entries[0] = (struct io_uring_sqe){.opcode = IORING_OP_NOP, .user_data = 42};
    *(unsigned *)(queues + setup.sq_off.tail) = 1;
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
    CHECK(((struct io_uring_cqe *)(queues + setup.cq_off.cqes))->user_data == 42);
    CHECK(!munmap(entries, PAGE));
    puts("io_uring");
    check_provided_buffers(ring);
}

static void check_aio(void) {
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 100, &context)) return;
    char text[4];
    struct iocb request = {.aio_fildes = open("/proc/self/exe", O_RDONLY),
                           .aio_buf = (uintptr_t)text,
                           .aio_nbytes = sizeof text};
    struct io_event event;
    CHECK(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
    CHECK(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1 && event.res == sizeof text);
    CHECK(((unsigned *)context)[1] >= 100 && !syscall(SYS_io_destroy, context));
    CHECK(mmap((void *)context, PAGE, PROT_READ, ANONYMOUS, -1, 0) == (void *)context);
    puts("aio");
}

static void check_perf_ring(void) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = 1};
    long fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    if (fd < 0) return;
    struct perf_event_mmap_page *ring = map_shared(fd, 3 * PAGE, READ_WRITE, 0);
    CHECK(ring->data_size == 2 * PAGE);
    puts("perf");
}

static void check_packet_ring(void) {
    int fd = socket(AF_PACKET, SOCK_RAW, 0); // with no protocol, it receives nothing
    struct tpacket_req request = {PAGE, 2, PAGE, 2};
    if (fd < 0 || setsockopt(fd, SOL_PACKET, PACKET_RX_RING, &request, sizeof request)) return;
    CHECK(((struct tpacket_hdr *)map_shared(fd, 2 * PAGE, READ_WRITE, 0))->tp_status == 0);
    puts("packets");
}

static void check_bpf_maps(void) {
    enum { ARENA = 33 }; // since Linux 6.9; its mapping may not cross a multiple of 4 GiB
    union bpf_attr ring = {.map_type = BPF_MAP_TYPE_RINGBUF, .max_entries = PAGE};
    long fd = syscall(SYS_bpf, BPF_MAP_CREATE, &ring, sizeof ring);
    if (fd < 0) return;
    CHECK(*(long *)map_shared(fd, 3 * PAGE, PROT_READ, PAGE) == 0);
    puts("BPF ring");
    union bpf_attr arena = {
        .map_type = ARENA, .max_entries = 4 * GIB / PAGE, .map_flags = BPF_F_MMAPABLE};
    if ((fd = syscall(SYS_bpf, BPF_MAP_CREATE, &arena, sizeof arena)) < 0) return;
    char *start = map_shared(fd, 4 * GIB, READ_WRITE, 0);
    CHECK((uintptr_t)start % (4 * GIB) == 0 && (start[PAGE] = 1));
    puts("BPF arena");
}

// The mapping takes a whole page, however little was asked for. With no reservation it needs no
// free huge page, as long as it is not touched.
static void check_whole_page(const char *name, char *start, size_t page) {
    printf("%s: %s\n", name, start == MAP_FAILED ? "none" : "mapped");
    if (start == MAP_FAILED) return;
    CHECK((uintptr_t)start % page == 0);
    for (int i = 0; i < 600; i++) CHECK((size_t)((char *)map_pages(1, PROT_NONE) - start) >= page);
}

static void check_huge_pages(void) {
    enum { HUGE = ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE, LOG_OF_GIB = 30 << MAP_HUGE_SHIFT };
    check_whole_page("2 MiB", mmap(NULL, 1, READ_WRITE, HUGE, -1, 0), HUGE_PAGE);
    check_whole_page("1 GiB", mmap(NULL, 1, READ_WRITE, HUGE | LOG_OF_GIB, -1, 0), GIB);
    int fd = memfd_create("huge", MFD_HUGETLB);
    check_whole_page("file", mmap(NULL, 1, READ_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0),
                     HUGE_PAGE);
    int id = shmget(IPC_PRIVATE, 1, SHM_HUGETLB | SHM_NORESERVE | 0600);
    char *segment = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    check_whole_page("segment", segment, HUGE_PAGE);
}

static void check_low_and_growing(void) {
    char *hint = (char *)(GIB / 2);
    CHECK(mmap(hint, PAGE, READ_WRITE, ANONYMOUS | MAP_32BIT, -1, 0) == hint);
    char *stack = mmap(hint + 64 * MIB, PAGE, READ_WRITE, ANONYMOUS | MAP_GROWSDOWN, -1, 0);
    CHECK(stack == hint + 64 * MIB);
    for (size_t i = 1; i <= 10; i++) *(volatile char *)(stack - i * PAGE) = 1;
    char *other = mmap(stack - PAGE, PAGE, READ_WRITE, ANONYMOUS, -1, 0);
    CHECK(other != MAP_FAILED && *other == 0 && *(stack - PAGE) == 1);
}

int main(void) {
    check_io_uring();
    check_aio();
    check_perf_ring();
    check_packet_ring();
    check_bpf_maps();
    check_huge_pages();
    check_low_and_growing();
    return pass();
}
