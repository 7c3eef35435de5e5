// Loads YAML documents, and writes them out again.
#include "program.h"

#include <string.h>
#include <yaml.h>

static char input[1 << 14];
static unsigned char output[1 << 15];

void driver_start(void) {}

unsigned long driver_round(unsigned round) {
    char *end = input;
    for (int i = 0; i < 25; i++) {
        end = put_word(stpcpy(end, "- name: "));
        end = put_number(stpcpy(end, "\n  sizes: ["));
        end = put_number(stpcpy(end, ", "));
        end = put_sentence(stpcpy(end, "]\n  text: \""));
        end = stpcpy(end, "\"\n");
    }
    yaml_parser_t parser;
    yaml_emitter_t emitter;
    yaml_document_t document;
    size_t size_bytes;
    require(yaml_parser_initialize(&parser) && yaml_emitter_initialize(&emitter), "starting");
    yaml_parser_set_input_string(&parser, (unsigned char *)input, (size_t)(end - input));
    yaml_emitter_set_output_string(&emitter, output, sizeof output, &size_bytes);
    require(yaml_parser_load(&parser, &document), "loading");
    require(yaml_emitter_dump(&emitter, &document) && yaml_emitter_close(&emitter), "dumping");
    yaml_emitter_delete(&emitter);
    yaml_parser_delete(&parser);
    return size_bytes + round;
}
