static volatile int calls[PLUGIN_NUMBER];

int plugin_number(void) {
    ++calls[0];
    return PLUGIN_NUMBER;
}
