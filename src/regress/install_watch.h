// Notices which benchmarks use something that a build has put outside the workspace, as `pip
// install` and `make install` do. The next build replaces that, so their runs cannot wait for it.
//
// It is given the files that one traced run of each revision read, and looks for those that have
// changed since before the builds.
#pragma once

#include "regress/workspace.h"

typedef struct InstallWatch InstallWatch;

// Make it before the builds begin.
InstallWatch *install_watch_new(const Workspace *workspace, guint benchmark_count);
void install_watch_free(InstallWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InstallWatch, install_watch_free)

void install_watch_add_files(InstallWatch *watch, guint benchmark, char *const *paths);

// For a benchmark that is known to use such a file, or whose files cannot be found out.
void install_watch_suspect(InstallWatch *watch, guint benchmark);

// Whether the benchmark is suspected, or any of its files has changed or gone by now.
bool install_watch_is_affected(const InstallWatch *watch, guint benchmark);
