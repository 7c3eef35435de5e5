// The probe's figures as keys of the `host` CPU model.
#pragma once

#include "format/output.h"
#include "probe/probe.h"

// The figure as a CPU model has it, or NAN if it does not.
double host_model_figure(const CpuModel *model, FigureKind kind);

// The unit of a calibrated key, and its value in a model; NAN for a size that is `none`.
FigureUnit host_model_key_unit(const char *key);
double host_model_key(const CpuModel *model, const char *key);

// Whether the figure is only the part of a shared cache that this core could keep.
bool figure_is_a_share(const Probe *probe, FigureKind kind);

// "key=value,key=value" for each figure that can be trusted; "" if there is none.
char *host_model_changes(const Probe *probe);

// The file of the saved model, whose folder is made if need be.
Output *host_model_open(GError **error);

// Writes the keys that `host` has now, with the changes.
bool host_model_save(Output *file, const char *changes, GError **error);
