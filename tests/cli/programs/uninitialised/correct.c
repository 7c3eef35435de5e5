// Programs that copy and compute with undefined bits, but let none of them decide anything.
#include "programs.h"

#include <dirent.h>
#include <emmintrin.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>
#include <ucontext.h>
#include <wchar.h>

typedef struct {
    char tag;
    int number;
    short code;
} Padded;

APART static Padded passed_on(Padded value) {
    value.number++;
    return value;
}

CASE(padding_by_value) {
    Padded *value = fresh(sizeof *value);
    value->tag = 1, value->number = 2, value->code = 3;
    HIDE(value);
    Padded copy = passed_on(*value);
    if (copy.tag + copy.number + copy.code == 7) act();
}

static int by_number(const void *left, const void *right) {
    return ((const Padded *)left)->number - ((const Padded *)right)->number;
}

CASE(padding_sorted) {
    Padded *values = fresh(100 * sizeof *values);
    for (int i = 0; i < 100; i++)
        values[i].tag = 1, values[i].number = i * 37 % 100, values[i].code = 2;
    qsort(values, 100, sizeof *values, by_number);
    if (values[50].number == 50 && values[50].code == 2) act();
}

typedef struct {
    unsigned kind : 3, unused : 9, count : 11, is_set : 1;
    int offset : 8;
} Fields;

CASE(bit_fields) {
    Fields *fields = fresh(sizeof *fields);
    fields->kind = 2, fields->count = (unsigned)one, fields->offset = -one;
    HIDE(fields);
    fields->count++;
    fields->is_set = fields->count > 1;
    HIDE(fields);
    if (fields->kind == 2 && fields->count == 2) act();
    if (fields->is_set && fields->offset < 0) act();
}

CASE(bits_set_one_by_one) {
    uint64_t *bits = fresh(2 * sizeof *bits);
    for (int i = 0; i < 100; i += 3 * one) bits[i / 64] |= UINT64_C(1) << i % 64;
    for (int i = 1; i < 100; i += 3 * one) bits[i / 64] &= ~(UINT64_C(1) << i % 64);
    HIDE(bits);
    if (bits[1] >> (2 * one) & 1) act();
    if (bits[0] >> one & 1) act();
    if (bits[0]) act();
    if (__builtin_ctzll(bits[0]) == 0) act();
}

CASE(merged_by_mask) {
    uint32_t *word = fresh(sizeof *word), mask = 0xff0 * (uint32_t)one;
    *word = (*word & ~mask) | (0x120 * (uint32_t)one & mask);
    HIDE(word);
    if ((*word & 0xff0) == 0x120) act();
}

CASE(low_half_added) {
    uint32_t *word = fresh(sizeof *word);
    *(uint16_t *)word = 5;
    HIDE(word);
    if ((uint16_t)((*word + (uint32_t)one) * 3) == 18) act();
}

CASE(short_strings) {
    char *text = fresh(4096), other[256];
    strcpy(text, one ? "abc" : "");
    HIDE(text);
    strcat(strcpy(other, text), text);
    HIDE(other);
    if (strlen(other) == 6 && strcmp(text, other) < 0 && !strncmp(text, other, 3 * (size_t)one))
        act();
    if (strchr(other, 'z') || strrchr(other, 'c') != other + 5 || !strstr(other, "ca")) act();
    if (strspn(other, text) == 6 && strcasecmp(text, "ABC") == 0 && memchr(text, 'b', 4096)) act();
    if (strnlen(text, 100) == 3 && strpbrk(other, "xyc") && strtol(text, NULL, 16) == 0xabc) act();
}

CASE(wide_strings) {
    wchar_t *text = fresh(100 * sizeof *text);
    wcscpy(text, one ? L"abc" : L"");
    if (wcslen(text) == 3 && wcschr(text, L'c') && wcscmp(text, L"abd") < 0) act();
}

CASE(formatted) {
    char text[200];
    int number;
    double fraction;
    snprintf(text, sizeof text, "%d %.3f %Lg %s", one, one / 3.0, (long double)one / 7, "end");
    // NOLINTNEXTLINE(cert-err34-c)
    if (sscanf(text, "%d %lf", &number, &fraction) == 2 && number > fraction) act();
}

CASE(vector_loops) {
    float *in = fresh(70 * sizeof *in), *out = fresh(70 * sizeof *out), sum = 0;
    for (int i = 0; i < 37; i++) in[i] = (float)i;
    HIDE(in);
    for (int i = 0; i < 64; i++) out[i] = in[i] * 2 + 1;
    HIDE(out);
    for (int i = 0; i < 37; i++) sum += out[i];
    if (sum > 100) act();
}

CASE(interleaved_pixels) {
    struct {
        uint8_t red, green, blue, unused;
    } *pixels = fresh(64 * sizeof *pixels);
    uint16_t *grey = fresh(64 * sizeof *grey);
    for (int i = 0; i < 64; i++) pixels[i].red = pixels[i].green = pixels[i].blue = (uint8_t)i;
    HIDE(pixels);
    for (int i = 0; i < 64; i++)
        grey[i] = (uint16_t)(pixels[i].red + 2 * pixels[i].green + pixels[i].blue);
    HIDE(grey);
    for (int i = 0; i < 64; i++)
        if (grey[i] != 4 * i) act();
}

CASE(own_vector_search) {
    char *text = fresh(16);
    memcpy(text, "abcde", 6);
    HIDE(text);
    __m128i zeros = _mm_cmpeq_epi8(_mm_load_si128((const __m128i *)text), _mm_setzero_si128());
    unsigned found = (unsigned)_mm_movemask_epi8(zeros);
    if (found && __builtin_ctz(found) == 5) act();
}

CASE(own_word_search) {
    uint64_t *word = fresh(sizeof *word);
    memcpy(word, "ab", 3);
    HIDE(word);
    uint64_t found = (*word - 0x0101010101010101) & ~*word & 0x8080808080808080;
    if (found && __builtin_ctzll(found) / 8 == 2) act();
}

CASE(tagged_union) {
    struct Value {
        int is_long;
        union {
            char letter;
            long number;
        };
    } *value = fresh(sizeof *value), copy;
    value->is_long = zero;
    value->letter = 'a';
    HIDE(value);
    copy = *value;
    HIDE(&copy);
    if (copy.is_long ? copy.number > 0 : copy.letter == 'a') act();
}

CASE(zeroed_and_moved) {
    int *numbers = calloc(100, sizeof *numbers);
    numbers = realloc(numbers, 100000 * sizeof *numbers);
    HIDE(numbers);
    memmove(numbers + 50, numbers, 1000 * sizeof *numbers);
    HIDE(numbers);
    if (numbers[149] == 0) act();
}

APART static long sum_of(int count, ...) {
    va_list numbers;
    long sum = 0;
    va_start(numbers, count);
    while (count--) sum += va_arg(numbers, int);
    va_end(numbers);
    return sum;
}

CASE(variable_arguments) {
    if (sum_of(9, one, 2, 3, 4, 5, 6, 7, 8, one) == 37) act();
}

CASE(filled_by_the_kernel) {
    struct stat status;
    struct utsname system;
    struct rusage usage;
    struct timespec now;
    char path[4096];
    if (stat("/", &status) == 0 && status.st_nlink && uname(&system) == 0 && system.machine[0])
        act();
    if (getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_nivcsw >= 0 && getcwd(path, sizeof path) &&
        path[0])
        act();
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now) == 0 && now.tv_nsec >= 0) act();
    DIR *folder = opendir("/");
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] == '.') act();
}

CASE(sockets) {
    int ends[2], waiting, type;
    char *first = fresh(2), *second = fresh(100);
    socklen_t size = sizeof type;
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0 || write(ends[0], "abcd", 4) != 4) abort();
    struct pollfd watched;
    watched.fd = ends[1], watched.events = POLLIN;
    if (poll(&watched, 1, 0) == 1 && watched.revents == POLLIN) act();
    if (ioctl(ends[1], FIONREAD, &waiting) == 0 && waiting == 4) act();
    if (getsockopt(ends[1], SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_DGRAM) act();
    struct msghdr message = {.msg_iov = (struct iovec[]){{first, 2}, {second, 100}},
                             .msg_iovlen = 2};
    if (recvmsg(ends[1], &message, 0) == 4 && first[1] == 'b' && second[1] == 'd') act();
}

static sigjmp_buf way_back;

static void on_signal(int signal, siginfo_t *info, void *context) {
    if (info->si_signo == signal && ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]) act();
    if (signal == SIGUSR2) siglongjmp(way_back, 1);
}

CASE(signals) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, old;
    if (sigaction(SIGUSR1, &action, &old) == 0 && old.sa_handler == SIG_DFL) act();
    sigaction(SIGUSR2, &action, NULL);
    raise(SIGUSR1);
    if (!sigsetjmp(way_back, 1)) raise(SIGUSR2);
}

static ucontext_t caller, coroutines[2];

static void take_turns(int index) {
    volatile int kept = 5;
    swapcontext(&coroutines[index], &caller);
    if (kept == 5) act();
}

CASE(other_stacks) {
    enum { STACK_BYTES = 1 << 16 };
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){.ss_sp = fresh(STACK_BYTES), .ss_size = STACK_BYTES};
        coroutines[i].uc_link = &caller;
        makecontext(&coroutines[i], (void (*)(void))take_turns, 1, i);
    }
    for (int turn = 0; turn < 4; turn++) swapcontext(&caller, &coroutines[turn % 2]);
}

// Each thread has every other byte, so their shadow must not be written a word at a time.
static void *fill_own_bytes(void *first) {
    volatile char *bytes = first;
    for (int i = 0; i < 100000; i += 2) bytes[i] = 1;
    return NULL;
}

CASE(threads_side_by_side) {
    char *bytes = fresh(100000);
    pthread_t thread;
    pthread_create(&thread, NULL, fill_own_bytes, bytes + 1);
    fill_own_bytes(bytes);
    pthread_join(thread, NULL);
    if (!memchr(bytes, 0, 100000)) act();
}

// The checker does not follow memory that is so far from the rest.
CASE(distant_mapping) {
    long *words = mmap((void *)0x320000000000, 4096, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    for (int round = 0; round < 3 + zero; round++) {
        *words = OPAQUE(*(long *)fresh(sizeof *words));
        if (getrandom(words, sizeof *words, 0) != sizeof *words) abort();
        if (OPAQUE(*words) > 0) act();
    }
}
