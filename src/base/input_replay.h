// Lets a second run of a program read the standard input that the first one read.
//
//     g_autoptr(InputReplay) input = input_replay_begin(error);
//     ... the first run ...
//     input_replay_rewind(input, error);
//     ... the second run ...
//
// A file is read again from where the first run began. What comes from a pipe or a socket is passed
// on to the first run by a thread, which keeps a copy in a temporary file. That thread reads up to
// a pipe's capacity ahead. What is typed at a terminal is not kept: the second run gets no input.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct InputReplay InputReplay;

InputReplay *input_replay_begin(GError **error);

// Fails if the copy could not be written.
bool input_replay_rewind(InputReplay *replay, GError **error);

// Puts this process's own standard input back.
void input_replay_free(InputReplay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InputReplay, input_replay_free)
