#pragma once

/* Where translated code and the gates find a thread's state, relative to gs. */

#define CONTEXT_REGISTERS 0
#define CONTEXT_CURSOR 128
#define CONTEXT_LIMIT 136
#define CONTEXT_NEGATED_LIMIT 144
#define CONTEXT_PC 152
#define CONTEXT_EXIT 160
#define CONTEXT_ENTER_GATE 168
#define CONTEXT_MISS_GATE 176
#define CONTEXT_SELF 184
#define CONTEXT_STACK 192
#define CONTEXT_FLAGS 200
#define CONTEXT_SIGNAL_MASK 208
#define CONTEXT_RESUME_AT 216
#define CONTEXT_RESUME_R11 224
#define CONTEXT_CALL 232
#define CONTEXT_CALL_RESULT 288

/* Values of CONTEXT_EXIT below the first stub's number. */
#define EXIT_NONE 0
#define EXIT_LOOKUP_MISS 1
#define EXIT_CALL_DONE 2
#define EXIT_FIRST_STUB 3

#define HANDLER_SLOTS 512
#define HANDLER_THUNK_BYTES 16
