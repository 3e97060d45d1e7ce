# Reads the summary of a session, and tells whether the agent saw accesses and why it stepped aside, if it did.
# It takes $has_trace, and gives nothing for a session that is not complete.

# A command that can't take the agent at all gets a note, and everything else a row of `untraced`.
def reasons_in_notes:
    .notes[] | capture("^(--reuse falls back|Heap blocks are not tracked)[^:]*: \\S+ (?<why>.*)\\.$")
    | "the command " + .why;

# A built-in allocator only hides small blocks; the agent still runs.
def reasons_in_rows: .untraced[].reason | select(test("allocator") | not);

select(.complete == true)
| {ran: ($has_trace or (.bursts // 0) > 0), aside: [reasons_in_notes, reasons_in_rows] | unique}
