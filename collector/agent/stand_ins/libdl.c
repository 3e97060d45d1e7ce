/* Only the linker sees this. See ../CMakeLists.txt. */

void dladdr(void) {}
void dlclose(void) {}
void dlerror(void) {}
void dlopen(void) {}
void dlsym(void) {}
