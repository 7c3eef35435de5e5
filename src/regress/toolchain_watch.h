// Knows the present state of the compilers and libraries: it writes down the toolchain
// (history/toolchain.h) of a new result, and says whether that of a stored one still holds.
#pragma once

#include "regress/suite.h"
#include "regress/workspace.h"

typedef struct ToolchainWatch ToolchainWatch;

// Make it before anything is built. A file outside the workspace that changes after that is taken
// for a product of a build, as with `make install`. So it is part of no toolchain, and its commit
// stays to blame for it. The arguments must outlive the watch.
ToolchainWatch *toolchain_watch_new(const Workspace *workspace, const Suite *suite);
void toolchain_watch_free(ToolchainWatch *watch);

// The toolchain of a benchmark that was built in the slot. That of its simulated results also has
// misscope's version. The texts last as long as the watch.
typedef struct {
    const char *native, *simulated;
} Toolchains;
Toolchains toolchain_watch_describe(ToolchainWatch *watch, unsigned slot,
                                    const Benchmark *benchmark);

// Whether every part of a stored toolchain is as it was then. It is a ToolchainTest.
bool toolchain_watch_is_current(const char *toolchain, void *watch);

// Whether the benchmark runs something that a build has written outside the workspace, where the
// next build will replace it.
bool toolchain_watch_finds_outside_product(ToolchainWatch *watch, unsigned slot,
                                           const Benchmark *benchmark);
