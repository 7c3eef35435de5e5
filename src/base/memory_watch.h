// At a container's memory limit, the kernel kills the largest process. That may be misscope, which
// can then explain nothing. So a thread looks at the memory in use, and warns once, shortly before.
#pragma once

#include <glib.h>

typedef void MemoryWarner(const char *format, ...) G_GNUC_PRINTF(1, 2);
void memory_watch_set_warner(MemoryWarner *warn);

// Watches for the rest of the process's life, if there is a limit and a warner.
void memory_watch_start(void);

// What the user can do about it.
#define MEMORY_LIMIT_ADVICE                                                                        \
    "misscope's own memory counts towards it, so raise it (in Docker, with --memory)"
