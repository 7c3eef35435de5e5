// -j and --launcher, for the commands that run many jobs.
#pragma once

#include "jobs/pool.h"

extern const GOptionEntry job_options[];

bool job_options_read(JobPoolOptions *options, GError **error);
