# Turns the lines of results.jsonl into the closing counts, and fails unless all is well.
# It takes $cases, the number of cases chosen, and $seconds.

def count(condition): map(select(condition)) | length;
def row: (.[0] + "        ")[:8] + (.[1:] | map(("           " + tostring)[-11:]) | join(""));
def names: map(.case) | unique | join(" ");
def stepped_aside: .agent.aside | length > 0;

# The last four columns divide the runs that were the same by what the agent did.
def mode_row($mode):
    map(select(.mode == $mode)) | select(length > 0)
    | [$mode, length, count(.verdict == "same"), count(.verdict == "differs"), count(.verdict == "refused")]
      + (map(select(.verdict == "same"))
         | if $mode == "default" then ["-", "-", count(stepped_aside), "-"]
           else [count(.agent.ran and (stepped_aside | not)), count(.agent.ran and stepped_aside),
                 count((.agent.ran | not) and stepped_aside), count((.agent.ran or stepped_aside) | not)]
           end)
    | row;

def reasons:
    [.[] | {case, reason: .agent.aside[]?}] | group_by(.reason)[] | "  \(.[0].reason): \(names)";

def section($title; lines): [lines] | select(length > 0) | "", $title, .[];
def cases_where(condition): map(select(condition)) | select(length > 0) | "  " + names;

(map(select(.verdict == "steady" and (.program | startswith("/"))).program) | unique | length) as $programs
| (count(.verdict == "fault") + $cases - count(.verdict == "finished")) as $faults
| count(.verdict == "differs") as $differences
| "",
  (["mode", "runs", "same", "differ", "refused", "agent ran", "in part", "aside", "no burst"] | row),
  mode_row("default", "reuse", "trace"),
  section("The agent stepped aside, wholly or in part:"; reasons),
  section("Too short for a burst:"; cases_where(.mode == "reuse" and .agent == {ran: false, aside: []})),
  section("Faults of the sweep:"; cases_where(.verdict == "fault")),
  section("Differences:"; cases_where(.verdict == "differs")),
  "",
  "\($cases) cases, \($programs) different programs: \($differences) differences, \($faults) faults",
  "\($seconds) s elapsed, \(map(.cpu_ms // 0) | add / 1000 | round) s of CPU time",
  if $differences + $faults > 0 then "" | halt_error(1) else empty end
