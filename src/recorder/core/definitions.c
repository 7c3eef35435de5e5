#include "recorder/core/definitions.h"

#include "recorder/core/address_map.h"
#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static Ring ring;
static uint32_t block_count, mapping_count;
static uint32_t anonymous_mapping;

void definitions_open(uint32_t slot) {
    ring_attach(&ring, ring.control ? ring.control : recorder_map(SLOT_BYTES, PROT_NONE), slot);
    anonymous_mapping = 0;
}

void definitions_count(SpawnEvent *spawn) {
    spawn->block_count = block_count;
    spawn->mapping_count = mapping_count;
}

void definitions_guard_all(void) {
    ring_guard_all(&ring);
}

typedef struct {
    const void *data;
    size_t size_bytes;
} DefinitionPart;

// The first part begins with room for the header.
static void send(DefinitionKind kind, const DefinitionPart *parts, size_t part_count) {
    recorder_assert(recorder_is_locked());
    size_t size_bytes = 0;
    for (size_t i = 0; i < part_count; i++) size_bytes += parts[i].size_bytes;
    unsigned words = (unsigned)(size_bytes + 7) / 8;
    recorder_assert(words <= DEFINITION_MAX_WORDS);
    uint64_t *start = ring_append(&ring, words, 0);
    start[words - 1] = 0; // the checksum covers the padding
    char *to = (char *)start;
    for (size_t i = 0; i < part_count; i++) to = mempcpy(to, parts[i].data, parts[i].size_bytes);
    DefinitionHeader header = {kind, (uint16_t)words, definition_checksum(start + 1, words - 1)};
    memcpy(start, &header, sizeof header);
    ring_publish(&ring);
}

static bool host_wants_mappings(void) {
    return recorder.settings.record_blocks || recorder.settings.opens_code_files;
}

static uint32_t send_mapping(const MappingDefinition *mapping, const char *path) {
    if (!host_wants_mappings()) return 0;
    send(DEFINE_MAPPING, (DefinitionPart[]){{mapping, sizeof *mapping}, {path, strlen(path) + 1}},
         2);
    return ++mapping_count;
}

uint32_t define_file_mapping(GuestAddress start, GuestAddress end, int fd, uint64_t file_offset) {
    if (!host_wants_mappings()) return 0;
    char link[32], path[MAPPING_MAX_PATH_BYTES];
    format_text(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    struct stat file = {0};
    long length = SYS(SYS_readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    if (SYS(SYS_fstat, fd, &file) != 0) return 0;
    if (length > 0)
        path[length] = 0;
    else
        memcpy(path, UNKNOWN_PATH, sizeof UNKNOWN_PATH);
    MappingDefinition mapping = {
        .start = start,
        .end = end,
        .file_offset = file_offset,
        .device = file.st_dev,
        .inode = file.st_ino,
        .size_bytes = (uint64_t)file.st_size,
        .modified_ns = (int64_t)((uint64_t)file.st_mtim.tv_sec * 1000000000) + file.st_mtim.tv_nsec,
    };
    // The host cannot open by name a file that is deleted, or that only a sandbox can see.
    Thread *thread = thread_current();
    if (recorder.settings.opens_code_files && thread->host_pid &&
        (files_are_parked(&thread->parked) || !file.st_nlink)) {
        mapping.holder_pid = thread->host_pid;
        mapping.holder_fd = fd;
    }
    uint32_t number = send_mapping(&mapping, path);
    if (mapping.holder_pid) thread_ask_host(thread, ASK_TO_READ_DEFINITIONS);
    return number;
}

uint32_t define_named_mapping(GuestAddress start, GuestAddress end, const char *name) {
    return send_mapping(&(MappingDefinition){.start = start, .end = end}, name);
}

uint32_t define_block(const BlockFacts *facts) {
    // One definition covers all anonymous memory, up to the limit of five-level page tables.
    const uint64_t anonymous_end = UINT64_C(1) << 57;
    BlockDefinition block = facts->block;
    if (!block.mapping && !anonymous_mapping)
        anonymous_mapping = send_mapping(
            &(MappingDefinition){.end = anonymous_end, .pid = thread_current()->pid}, "");
    if (!block.mapping) block.mapping = anonymous_mapping;
    if (block_count == RECORD_MAX_BLOCK_ID)
        recorder_fail(STATUS_FAILED,
                      "one process has run more than %d different blocks of code, which is the "
                      "most that misscope can follow; `-e instructions` has no such limit",
                      RECORD_MAX_BLOCK_ID);
    DefinitionPart parts[] = {
        {&block, sizeof block},
        {facts->accesses, block.access_count * sizeof(AccessDefinition)},
        {facts->instruction_bytes, block.instruction_count},
        {facts->code, block.size_bytes},
    };
    send(DEFINE_BLOCK, parts, COUNT_OF(parts));
    return ++block_count;
}
