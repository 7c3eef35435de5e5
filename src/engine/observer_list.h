// A run's observers as one: what they need between them, and the calls that go to all of them.
// observer.h says when each call is due.
#pragma once

#include "engine/observer.h"
#include "model/variable_layout.h"
#include "trace/arena.h"

typedef struct {
    const SimObserver *all[SIM_MAX_OBSERVERS];
    size_t count;
    ObserverNeeds needs; // of any of them
    bool watches_mappings;
    VariableFinder variables;
    const SimObserver *of_tool[RUN_MAX_TOOLS]; // by the tool's number in this run
} ObserverList;

// `observers` is NULL, or ends with NULL. Their tools are entered in `settings`.
void observer_list_init(ObserverList *list, const SimObserver *const *observers,
                        RecorderSettings *settings);

void observer_list_mapping(const ObserverList *list, const SimMapping *mapping);
bool observer_list_wants_records(const ObserverList *list, uint64_t batch_number);

// What the observers keep for one thread, in the order of the list. It is all NULL at first, then
// perhaps their inheritance, and their states once the thread has begun.
typedef struct {
    void *of[SIM_MAX_OBSERVERS];
} ObserverStates;

// What a batch carries for the observers alone. Its arrays hold 64-bit words.
typedef struct {
    ThreadMode mode;
    uint64_t batch_number;           // in its thread
    GArray *records;                 // or NULL
    GArray *messages[RUN_MAX_TOOLS]; // SimMessages, by the number of their tool; or NULL
    uint8_t *outcomes;               // or NULL
} ObserverCargo;

void observer_cargo_clear(ObserverCargo *cargo);

// Copies a message out of the ring and shows it to its tool's observer. If that wants it again, the
// copy stays in the cargo.
MessageFate observer_list_receive(const ObserverList *list, ObserverCargo *cargo, unsigned tool,
                                  const SimMessage *header, const SimSender *sender);

void observer_list_thread_begin(const ObserverList *list, ObserverStates *states,
                                const SimThread *thread);
// Shows them the batch, and then the messages in its cargo.
void observer_list_batch(const ObserverList *list, const ObserverStates *states,
                         const BatchResult *result, const Batch *l1, const ObserverCargo *cargo);
void observer_list_thread_event(const ObserverList *list, const ObserverStates *states,
                                const ThreadEvent *event);
void observer_list_spawn(const ObserverList *list, const ObserverStates *parent,
                         ObserverStates *child, bool same_process);
void observer_list_thread_end(const ObserverList *list, const ObserverStates *states);
