// A wild write into the recorder's own memory: it makes this thread's Ring name the wrong chunk.
#define RECORDER_MACHINE_HEADER "recorder/arch/x86_64/machine.h"
#include "recorder/core/thread.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

// A Thread lies just below the mapping of its slot, and the first thread has slot 0.
static Thread *find_thread(void) {
    char line[4400];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        unsigned long start, offset;
        if (sscanf(line, "%lx-%*x %*s %lx", &start, &offset) == 2 &&
            strstr(line, "/memfd:misscope-trace") && offset == slot_offset_bytes(0))
            return (Thread *)(start - THREAD_CONTROL_OFFSET);
    }
    return NULL;
}

int main(void) {
    find_thread()->ring.sequence++;
    getppid();
    return 0;
}
