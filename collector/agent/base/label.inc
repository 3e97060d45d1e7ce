/* A name that the agent's other files can use, and the program can't. */
.macro label name
    .globl \name
    .hidden \name
\name:
.endm
