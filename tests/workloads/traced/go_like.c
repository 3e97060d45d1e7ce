/* Starts as a Go library does: it exports this name, and asks for the signals' actions. */
#include <signal.h>
#include <stddef.h>

void top_of_stack(void) __asm__("_cgo_topofstack");
void top_of_stack(void) {}

static volatile int is_default;

__attribute__((constructor)) static void start_runtime(void) {
    struct sigaction action;
    sigaction(SIGURG, NULL, &action);
    is_default = action.sa_handler == SIG_DFL;
}
