#include "engine/observer_list.h"

#include <string.h>

static void add_needs(ObserverNeeds *sum, ObserverNeeds needs) {
    sum->blocks |= needs.blocks;
    sum->return_slots |= needs.return_slots;
    sum->outcomes |= needs.outcomes;
    sum->all_memory_events |= needs.all_memory_events;
    sum->program_ends_with_host |= needs.program_ends_with_host;
}

// Returns where the next tool's settings go.
static size_t request_tool(RecorderSettings *settings, const SimObserver *observer, size_t offset) {
    size_t size_bytes = observer->tool.settings_bytes;
    g_assert(settings->tool_count < RUN_MAX_TOOLS && offset + size_bytes <= TOOL_SETTINGS_BYTES);
    g_assert(strlen(observer->tool.name) < TOOL_NAME_BYTES);
    ToolRequest *request = &settings->tools[settings->tool_count++];
    g_strlcpy(request->name, observer->tool.name, sizeof request->name);
    request->settings_offset = (uint32_t)offset;
    if (size_bytes) memcpy(settings->tool_settings + offset, observer->tool.settings, size_bytes);
    return offset + (size_bytes + 7) / 8 * 8;
}

void observer_list_init(ObserverList *list, const SimObserver *const *observers,
                        RecorderSettings *settings) {
    *list = (ObserverList){0};
    for (size_t settings_offset = 0; observers && *observers; observers++) {
        const SimObserver *observer = *observers;
        g_assert(list->count < SIM_MAX_OBSERVERS);
        list->all[list->count++] = observer;
        add_needs(&list->needs, observer->needs);
        list->watches_mappings |= observer->mapping != NULL;
        if (observer->find_variable)
            list->variables = (VariableFinder){observer->find_variable, observer->self};
        if (!observer->tool.name) continue;
        settings_offset = request_tool(settings, observer, settings_offset);
        list->of_tool[settings->tool_count - 1] = observer;
    }
}

void observer_list_mapping(const ObserverList *list, const SimMapping *mapping) {
    for (size_t i = 0; i < list->count; i++)
        if (list->all[i]->mapping) list->all[i]->mapping(list->all[i]->self, mapping);
}

static bool wants_records(const SimObserver *observer, uint64_t batch_number) {
    return observer->wants_records && observer->wants_records(batch_number);
}

bool observer_list_wants_records(const ObserverList *list, uint64_t batch_number) {
    for (size_t i = 0; i < list->count; i++)
        if (wants_records(list->all[i], batch_number)) return true;
    return false;
}

void observer_cargo_clear(ObserverCargo *cargo) {
    g_clear_pointer(&cargo->records, g_array_unref);
    for (size_t tool = 0; tool < RUN_MAX_TOOLS; tool++)
        g_clear_pointer(&cargo->messages[tool], g_array_unref);
    g_clear_pointer(&cargo->outcomes, g_free);
}

MessageFate observer_list_receive(const ObserverList *list, ObserverCargo *cargo, unsigned tool,
                                  const SimMessage *header, const SimSender *sender) {
    const SimObserver *observer = tool < RUN_MAX_TOOLS ? list->of_tool[tool] : NULL;
    if (!observer || !observer->receive) return MESSAGE_IS_DAMAGED;
    if (!cargo->messages[tool]) cargo->messages[tool] = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GArray *words = cargo->messages[tool];
    guint start = words->len;
    g_array_set_size(words, start + (guint)(sizeof *header + header->size_bytes) / 8);
    SimMessage *message = (SimMessage *)&g_array_index(words, uint64_t, start);
    *message = *header;
    memcpy(message->payload, sender->in_ring, header->size_bytes);
    MessageFate fate = observer->receive(observer->self, message, sender);
    if (fate == MESSAGE_IS_DAMAGED || fate == MESSAGE_IS_DONE) g_array_set_size(words, start);
    return fate;
}

void observer_list_thread_begin(const ObserverList *list, ObserverStates *states,
                                const SimThread *thread) {
    for (size_t i = 0; i < list->count; i++) {
        const SimObserver *observer = list->all[i];
        states->of[i] = observer->thread_begin
                            ? observer->thread_begin(observer->self, thread, states->of[i])
                            : observer->self;
    }
}

// Points the batch at the messages of this observer's tool.
static void select_messages(SimBatch *batch, const ObserverList *list, const SimObserver *observer,
                            const ObserverCargo *cargo) {
    batch->messages = batch->messages_end = NULL;
    for (size_t tool = 0; tool < RUN_MAX_TOOLS; tool++) {
        const GArray *words = cargo->messages[tool];
        if (list->of_tool[tool] != observer || !words) continue;
        batch->messages = (const SimMessage *)&g_array_index(words, uint64_t, 0);
        batch->messages_end = (const SimMessage *)&g_array_index(words, uint64_t, words->len);
    }
}

void observer_list_batch(const ObserverList *list, const ObserverStates *states,
                         const BatchResult *result, const Batch *l1, const ObserverCargo *cargo) {
    SimBatch batch = {result, l1, .outcomes = cargo->outcomes, .weight = cargo->mode.weight,
                      .is_excluded = !cargo->mode.weight};
    for (size_t i = 0; i < list->count; i++) {
        const SimObserver *observer = list->all[i];
        if (!observer->batch) continue;
        select_messages(&batch, list, observer, cargo);
        batch.records = cargo->records && wants_records(observer, cargo->batch_number)
                            ? &g_array_index(cargo->records, uint64_t, 0)
                            : NULL;
        if (result->block_count || batch.messages != batch.messages_end)
            observer->batch(states->of[i], &batch);
    }
    for (size_t i = 0; i < list->count; i++) {
        const SimObserver *observer = list->all[i];
        if (!observer->message) continue;
        select_messages(&batch, list, observer, cargo);
        for (const SimMessage *at = batch.messages; at != batch.messages_end;
             at = sim_message_next(at))
            observer->message(states->of[i], at);
    }
}

void observer_list_thread_event(const ObserverList *list, const ObserverStates *states,
                                const ThreadEvent *event) {
    for (size_t i = 0; i < list->count; i++)
        if (list->all[i]->thread_event) list->all[i]->thread_event(states->of[i], event);
}

void observer_list_spawn(const ObserverList *list, const ObserverStates *parent,
                         ObserverStates *child, bool same_process) {
    for (size_t i = 0; i < list->count; i++)
        if (list->all[i]->spawn) child->of[i] = list->all[i]->spawn(parent->of[i], same_process);
}

void observer_list_thread_end(const ObserverList *list, const ObserverStates *states) {
    for (size_t i = 0; i < list->count; i++)
        if (list->all[i]->thread_end) list->all[i]->thread_end(states->of[i]);
}
