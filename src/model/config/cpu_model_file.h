// CPU models by name, from files and as text. docs/cpu-models.md describes the format.
#pragma once

#include "model/config/cpu_model.h"

#include <glib.h>

// `name` is a built-in model, "host" or a file. `changes` is NULL or "key=value,key=value". The
// model's name tells of both. An error names the key at fault.
bool cpu_model_load(const char *name, const char *changes, CpuModel *model, GError **error);

// A complete model file, from which cpu_model_from_text gives the same model.
char *cpu_model_to_text(const CpuModel *model);
bool cpu_model_from_text(const char *text, CpuModel *model, GError **error);

// What `host` stands for until it is saved: a model file with the built-in model for this
// processor, or else `generic`, and with the kernel's caches where they differ from that. /proc and
// /sys are looked for under `root`.
char *cpu_host_model_text(const char *root);

// A file to save as the `host` model: the keys that it sets now, with these changes. Keys that it
// inherits from its base stay out.
char *cpu_model_changed_host_text(const char *changes, GError **error);

// A file of data/cpu-models/.
typedef struct {
    const char *name;
    const char *text;
} BuiltInModel;

// Ends with a NULL name.
extern const BuiltInModel built_in_models[];

// A value of the model's [cpu] section, such as its "description"; or NULL.
char *built_in_model_property(const BuiltInModel *model, const char *key);
