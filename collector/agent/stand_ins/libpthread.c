/* Only the linker sees this. See ../CMakeLists.txt. */

void pthread_key_create(void) {}
void pthread_setspecific(void) {}
