#include "base/debug.h"

#include "base/switches.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

DebugTopicSet debug_topics;

static const char *const topic_names[] = {
#define X(id, name) name,
    DEBUG_TOPICS(X)
#undef X
        NULL,
};

static gint64 began_us;

static GMutex totals_lock;
static GTree *totals; // name -> uint64_t

bool debug_init(GError **error) {
    began_us = g_get_monotonic_time();
    return switches_read("MISSCOPE_DEBUG", "topic", topic_names, &debug_topics, error);
}

void debug_print(DebugTopic topic, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    g_autoptr(GString) out = g_string_new("");
    double elapsed_s = (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC;
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);
        g_string_append_printf(out, "misscope: %10.6f %s: %s\n", elapsed_s, topic_names[topic],
                               printable);
    }
    fputs(out->str, stderr);
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    return strcmp(a, b);
}

void debug_add_to_total(const char *name, uint64_t amount) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&totals_lock);
    if (!totals) totals = g_tree_new_full(compare_names, NULL, NULL, g_free);
    uint64_t *total = g_tree_lookup(totals, name);
    if (!total) g_tree_insert(totals, (char *)name, total = g_new0(uint64_t, 1));
    *total += amount;
}

static gboolean print_total(void *name, void *total, G_GNUC_UNUSED void *data) {
    debug_print(DEBUG_STATISTICS, "%15s  %s", text_thousands(*(uint64_t *)total).text,
                (char *)name);
    return false;
}

void debug_print_totals(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&totals_lock);
    if (totals) g_tree_foreach(totals, print_total, NULL);
    g_clear_pointer(&totals, g_tree_unref);
}

uint64_t debug_thread_time_us(void) {
    struct timespec time = {0};
    if (debug_is_on(DEBUG_STATISTICS)) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * G_USEC_PER_SEC + (uint64_t)time.tv_nsec / 1000;
}
