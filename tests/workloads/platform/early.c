/* A library that the program is linked to. Its initialiser runs before the program's. */

#include <stdlib.h>
#include <string.h>

char* early_block;
int saw_agent_variables;

__attribute__((constructor, noinline)) static void allocate_early(void) {
    saw_agent_variables = getenv("MEMSAMPLE_CHANNEL") != NULL;
    early_block = malloc(16 << 20);
}
