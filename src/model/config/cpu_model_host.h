// What the `host` CPU model stands for.
#pragma once

// Where the user's own description of this machine is kept; it wins if it exists.
char *cpu_host_saved_path(void);

// A model file: the built-in model for this processor, else `generic` with the kernel's cache
// sizes. /proc and /sys are looked for under `root`.
char *cpu_host_model_text(const char *root);
