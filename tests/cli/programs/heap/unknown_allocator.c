// An allocator that misscope cannot know: a first-fit list in a static arena, with a header before
// each block. -DEXTENDED gives it functions of its own. With -DWRAPPER it only adds its header to
// the C library's blocks.
#include <stddef.h>
#include <string.h>

typedef struct Header {
    size_t size;
    struct Header *next; // in the list of free blocks
} Header;

#ifdef WRAPPER
void *__libc_malloc(size_t);
void __libc_free(void *);

static Header *take(size_t size) {
    Header *header = __libc_malloc(sizeof *header + size);
    header->size = size;
    return header;
}

static void give_back(Header *header) {
    __libc_free(header);
}
#else
static _Alignas(16) char arena[1 << 20];
static size_t used;
static Header *free_list;

static Header *take(size_t size) {
    size = (size + 63) / 64 * 64;
    for (Header **link = &free_list, *header; (header = *link); link = &header->next) {
        if (header->size < size) continue;
        *link = header->next;
        return header;
    }
    Header *header = (Header *)(arena + used);
    used += sizeof *header + size;
    header->size = size;
    return header;
}

static void give_back(Header *header) {
    memset(header + 1, 0xdd, header->size);
    header->next = free_list;
    free_list = header;
}
#endif

void *malloc(size_t size) {
    return take(size) + 1;
}

void free(void *block) {
    if (block) give_back((Header *)block - 1);
}

void *calloc(size_t count, size_t size) {
    return memset(malloc(count * size), 0, count * size);
}

void *realloc(void *old, size_t size) {
    size_t old_size = old ? ((Header *)old)[-1].size : 0;
    void *block = malloc(size);
    if (old) memcpy(block, old, old_size < size ? old_size : size);
    free(old);
    return block;
}

#ifdef EXTENDED
void *own_allocate(size_t size) {
    return take(size) + 1;
}

void own_release(void *block) {
    give_back((Header *)block - 1);
}

size_t own_size(void *block) {
    return ((Header *)block)[-1].size;
}
#endif
