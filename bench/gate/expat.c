// Parses XML documents.
#include "program.h"

#include <expat.h>
#include <string.h>

static char document[1 << 16];

void driver_start(void) {}

static void start_element(void *sum, const char *name, const char **attributes) {
    *(unsigned long *)sum += strlen(name);
    for (; *attributes; attributes++) *(unsigned long *)sum += strlen(*attributes);
}

static void take_text(void *sum, const char *text, int size_bytes) {
    *(unsigned long *)sum += (unsigned long)(size_bytes + *text);
}

unsigned long driver_round(unsigned round) {
    char *end = stpcpy(document, "<?xml version='1.0'?><list>\n");
    for (int i = 0; i < 160; i++) {
        end = put_number(stpcpy(end, "<item id='"));
        end = put_word(stpcpy(end, "' x"));
        end = put_word(stpcpy(end, "='"));
        end = put_sentence(stpcpy(end, "'><text>"));
        end = stpcpy(end, random_below(4) ? "</text></item>\n" : "&amp;</text><mark/></item>\n");
    }
    end = stpcpy(end, "</list>");
    unsigned long sum = 0;
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetHashSalt(parser, 1 + round);
    XML_SetUserData(parser, &sum);
    XML_SetStartElementHandler(parser, start_element);
    XML_SetCharacterDataHandler(parser, take_text);
    require(XML_Parse(parser, document, (int)(end - document), 1) == XML_STATUS_OK, "parsing");
    XML_ParserFree(parser);
    return sum;
}
