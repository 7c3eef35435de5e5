#include "engine/mapping_table.h"

#include "base/debug.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

struct MappingTable {
    const ObserverList *observers;
    GMutex lock;               // for the rest
    GPtrArray *mappings;       // SimMapping, by number
    GHashTable *by_definition; // GBytes -> SimMapping
};

MappingTable *mapping_table_new(GPtrArray *mappings, const ObserverList *observers) {
    MappingTable *table = g_new(MappingTable, 1);
    *table = (MappingTable){observers, .mappings = mappings};
    g_mutex_init(&table->lock);
    table->by_definition =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return table;
}

void mapping_table_free(MappingTable *table) {
    g_hash_table_unref(table->by_definition);
    g_mutex_clear(&table->lock);
    g_free(table);
}

static bool leads_to_file(const char *path, const MappingDefinition *definition) {
    struct stat status;
    return path && stat(path, &status) == 0 && status.st_dev == definition->device &&
           status.st_ino == definition->inode;
}

// `held` is NULL, or the link in /proc to a descriptor for the file. Seen from here, that gives the
// whole path of a file in a chroot, and opens a file that has no path here.
static SimMapping *add_new(MappingTable *table, const MappingDefinition *definition,
                           const char *held) {
    const char *path = (const char *)(definition + 1);
    bool needs_held = held && !leads_to_file(path, definition) && leads_to_file(held, definition);
    g_autofree char *path_here = needs_held ? g_file_read_link(held, NULL) : NULL;
    if (path_here) path = path_here;
    SimMapping *mapping = g_malloc(sizeof *mapping + strlen(path) + 1);
    *mapping = (SimMapping){
        .number = table->mappings->len,
        .start = definition->start,
        .end = definition->end,
        .file_offset = definition->file_offset,
        .path = memcpy(mapping + 1, path, strlen(path) + 1),
        .copy = needs_held ? held : NULL,
        .pid = (pid_t)definition->pid,
        .device = definition->device,
        .inode = definition->inode,
        .size_bytes = definition->size_bytes,
        .modified_ns = definition->modified_ns,
    };
    g_ptr_array_add(table->mappings, mapping);
    debug_log(DEBUG_ENGINE, "mapping %u is 0x%" PRIx64 "-0x%" PRIx64 " %s", mapping->number,
              mapping->start, mapping->end, *path ? path : "(anonymous)");
    debug_count("engine: different mappings", 1);
    observer_list_mapping(table->observers, mapping);
    mapping->copy = NULL;
    return mapping;
}

uint32_t mapping_table_add(MappingTable *table, MappingDefinition *definition, size_t size_bytes) {
    g_autofree char *held =
        definition->holder_pid
            ? g_strdup_printf("/proc/%d/fd/%d", definition->holder_pid, definition->holder_fd)
            : NULL;
    // It is the same mapping, whichever process holds the file.
    definition->holder_pid = definition->holder_fd = 0;
    definition->header.checksum = 0;
    g_autoptr(GBytes) key = g_bytes_new(definition, size_bytes);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
    SimMapping *mapping = g_hash_table_lookup(table->by_definition, key);
    if (!mapping) {
        mapping = add_new(table, definition, held);
        g_hash_table_insert(table->by_definition, g_bytes_ref(key), mapping);
    }
    return mapping->number;
}
