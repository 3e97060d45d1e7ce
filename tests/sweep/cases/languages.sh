# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are for the programs.
# Runtimes with JIT compilers, collectors, schedulers and stacks of their own.

add erlang-base file=work.erl -- escript work.erl <<'EOF'
#!/usr/bin/env escript
%%! +sbwt none +sbwtdcpu none +sbwtdio none
main(_) ->
    Parent = self(),
    Workers = [spawn(fun() ->
                   Parent ! {self(), erlang:phash2(lists:usort(lists:seq(N, 900) ++ lists:seq(1, 900, N)))} end)
               || N <- lists:seq(1, 100)],
    io:format("~p~n", [[receive {Worker, Hash} -> Hash end || Worker <- Workers]]).
EOF
add erlang-base long file=sums.erl -- erlc +deterministic sums.erl <<'EOF'
-module(sums).
-export([tally/1]).
tally(Text) -> lists:foldl(fun(Word, Seen) -> maps:update_with(Word, fun(N) -> N + 1 end, 1, Seen) end, #{},
                           [Word || <<Word:3/binary>> <= Text]).
EOF
add elixir long -- elixir -e 'File.stream!("in/small.txt") |> Task.async_stream(&String.split/1, timeout: :infinity)
    |> Enum.flat_map(&elem(&1, 1)) |> Enum.frequencies() |> Enum.sort() |> IO.inspect(limit: 200)'

add golang-go,gcc name=go-linked -- in/go-linked
add golang-go,gcc name=go-loaded -- in/go-loaded

add ruby -- ruby -e 'words = Fiber.new { File.foreach("in/small.txt") { |line| Fiber.yield line.split }; nil }
    seen = Hash.new(0)
    while (line = words.resume) do line.each { |word| seen[word] += 1 } end
    p 4.times.map { |n| Thread.new { seen.sort_by { |word, count| [-count, word] }[n * 9, 9] } }.map(&:value)
    def deep(n) = deep(n + 1) + 1
    begin deep(0); rescue SystemStackError => error then puts error.class end'
add nodejs file=work.js -- node work.js <<'EOF'
const {Worker, isMainThread, parentPort} = require('worker_threads');
const rows = JSON.parse(require('fs').readFileSync('in/rows.json'));
let sum = 0;
for (let round = 0; round < 40; round++) for (const row of rows) sum = (sum * 31 + row.tags[1] + row.name.length) | 0;
if (isMainThread) new Worker(__filename).on('message', other => require('zlib').gzip(JSON.stringify(rows),
    (error, packed) => console.log(sum, other, packed.length)));
else parentPort.postMessage(sum);
EOF
count_in_js='var seen = {}, x = 1;
    for (var i = 0; i < steps; i++) { x = x * 75 % 65537; seen["k" + x % 999] = [i, x]; }
    print(JSON.stringify(seen));'
add libjavascriptcoregtk-4.0-bin -- jsc -e "var steps = 100000; $count_in_js"
add duktape -- duk -e "var steps = 8000; $count_in_js"
add mujs file=work.js -- mujs work.js <<<"var steps = 8000; $count_in_js"

count_in_lua='local seen, keys = {}, {}
    local words = coroutine.wrap(function()
        for line in io.lines("in/text") do for word in line:gmatch("%a+") do coroutine.yield(word) end end
    end)
    for word in words do seen[word] = (seen[word] or 0) + 1 end
    for word in pairs(seen) do keys[#keys + 1] = word end
    table.sort(keys)
    for _, word in ipairs(keys) do print(word, seen[word], pcall(error, #word)) end'
add lua5.4 -- lua5.4 -e "$count_in_lua"
add luajit -- luajit -e "$count_in_lua" -e 'local ffi = require "ffi"
    local sieve, primes = ffi.new("uint8_t[3000000]"), 0
    for i = 2, 2999999 do
        if sieve[i] == 0 then primes = primes + 1; for j = 2 * i, 2999999, i do sieve[j] = 1 end end
    end
    print(primes)'

# Without UsePerfData, a JVM keeps no file in /tmp.
add default-jdk-headless long file=Work.java -- java -XX:-UsePerfData Work.java <<'EOF'
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;
public class Work {
    static int deep(int n) { return deep(n + 1) + 1; }
    public static void main(String[] arguments) throws Exception {
        Map<String, Long> seen = Files.readAllLines(Path.of("in/text")).parallelStream()
            .flatMap(line -> Stream.of(line.split(" ")))
            .collect(Collectors.groupingBy(word -> word, TreeMap::new, Collectors.counting()));
        System.out.println(seen);
        int nulls = 0;
        for (int i = 0; i < 3000000; i++) {
            try { (i % 99999 == 0 ? null : arguments).hashCode(); } catch (NullPointerException error) { nulls++; }
        }
        try { deep(0); } catch (StackOverflowError error) { System.out.println("overflow " + nulls); }
    }
}
EOF
add default-jdk-headless long file=Pair.java -- javac -J-XX:-UsePerfData Pair.java <<'EOF'
record Pair(String name, int count) implements Comparable<Pair> {
    public int compareTo(Pair other) { return java.util.Comparator.comparing(Pair::name).compare(this, other); }
}
EOF
add default-jdk-headless -- jar -J-XX:-UsePerfData --create --date=2020-01-01T00:00:00Z --file=out.jar in/text
add mono-runtime,mono-mcs long file=work.cs before='mcs work.cs' after='rm work.exe' -- mono work.exe <<'EOF'
using System; using System.IO; using System.Linq;
class Work {
    static void Main() {
        var words = File.ReadLines("in/text").AsParallel().SelectMany(line => line.Split(' '));
        foreach (var group in words.GroupBy(word => word).OrderBy(group => group.Key, StringComparer.Ordinal))
            Console.WriteLine(group.Key + " " + group.Count());
        try { ((string)null).Trim(); } catch (NullReferenceException) { Console.WriteLine("null"); }
    }
}
EOF

count_in_python='import collections, json, re
seen = collections.Counter(re.findall("[a-z]+", open("in/text").read()))
print(json.dumps(seen.most_common(500)), sum(i * i % 7 for i in range(50000)))'
add python3 -- python3 -c "$count_in_python"
add pypy3 -- pypy3 -c "$count_in_python"
add perl -- perl -ne '$seen{$_}++ for split; END { print "$_ $seen{$_}\n" for sort keys %seen }' in/text
add php-cli -- php -d opcache.enable_cli=1 -d opcache.jit_buffer_size=8M -d opcache.lockfile_path=. -r '
    $fiber = new Fiber(function () { foreach (file("in/text") as $line) Fiber::suspend(str_word_count($line, 1)); });
    for ($words = $fiber->start(); $words; $words = $fiber->resume()) foreach ($words as $word) @$seen[$word]++;
    ksort($seen);
    echo json_encode($seen);'
add tcl file=work.tcl -- tclsh work.tcl \
    <<<'foreach word [read [open in/text]] { dict incr seen $word }; puts [lsort $seen]'
add mruby -- mruby -e 'p (1..4000).map { |n| (n * 7919 % 1009).to_s }.group_by(&:size).map { |_, all| all.sort.uniq }'
add r-base-core long -- Rscript -e 'rows <- read.csv("in/table.csv"); print(tapply(rows$value, rows$kind, median))' \
    -e 'print(coef(lm(value ~ id, rows)))'
add regina-rexx file=work.rexx -- rexx ./work.rexx <<'EOF'
numeric digits 900; product = 1
do n = 1 to 1000; product = product * n; end
say product
EOF

sort_in_scheme='(define (numbers n) (if (= n 0) (list) (cons (modulo (* n 7919) 10007) (numbers (- n 1)))))
    (define (quick l) (if (null? l) l (let split ((r (cdr l)) (a (list)) (b (list)))
        (cond ((null? r) (append (quick a) (cons (car l) (quick b))))
              ((< (car r) (car l)) (split (cdr r) (cons (car r) a) b))
              (else (split (cdr r) a (cons (car r) b)))))))
    (display (call-with-current-continuation (lambda (leave) (leave (quick (numbers 2500))))))'
add guile-3.0 -- guile -c "$sort_in_scheme"
add chezscheme file=work.ss -- chezscheme --script work.ss <<<"$sort_in_scheme"
add chicken-bin -- csi -e "$sort_in_scheme"
count_in_lisp='(let ((seen (make-hash-table :test (function equal))))
    (dotimes (i 3000) (incf (gethash (format nil "~r" (mod (* i i) 999)) seen 0)))
    (print (sort (loop for word being the hash-keys of seen collect word) (function string<)))
    (print (handler-case (/ 1 (- (hash-table-count seen) (hash-table-count seen))) (error () :caught))))'
add sbcl -- sbcl --noinform --non-interactive --eval "$count_in_lisp" --eval '(gc :full t)'
add clisp long -- clisp -q -x "$count_in_lisp"
add ocaml-interp file=work.ml -- ocaml work.ml <<'EOF'
module Seen = Map.Make (Int)
let () = List.init 20000 (fun i -> i * i mod 1009) |> List.fold_left (fun seen n -> Seen.add n (n * n) seen) Seen.empty
         |> Seen.iter (Printf.printf "%d %d\n")
EOF
add polyml file=work.sml -- poly --script work.sml <<'EOF'
fun factorial 0 = 1 : IntInf.int | factorial n = IntInf.fromInt n * factorial (n - 1);
val () = print (IntInf.toString (foldl op+ 0 (List.tabulate (250, factorial))));
EOF
add hugs file=work.hs -- runhugs work.hs <<'EOF'
main = print (take 60 (sieve [2 ..])) where sieve (p : rest) = p : sieve [n | n <- rest, n `mod` p /= 0]
EOF
queens_in_prolog='place([], Rows, Rows).
    place(Free, Rows, All) :- select(Row, Free, Rest), safe(Row, 1, Rows), place(Rest, [Row|Rows], All).
    safe(_, _, []).
    safe(Row, Step, [Other|Rows]) :- abs(Row - Other) =\= Step, Next is Step + 1, safe(Row, Next, Rows).
    main :- findall(All, place([1,2,3,4,5,6,7,8], [], All), Boards), write(Boards), nl, halt.'
add swi-prolog-core file=work.pl -- swipl -g main work.pl <<<"$queens_in_prolog"
add gprolog file=work.pl mask='\d+ ms' -- gprolog --consult-file work.pl --entry-goal main <<<"$queens_in_prolog"
add gforth -- gforth -e ': fib dup 2 < if exit then dup 1- recurse swap 2 - recurse + ; 29 fib .' \
    -e ": fault 0 @ ; ' fault catch . bye"

count_in_awk='{ for (i = 1; i <= NF; i++) if (!seen[$i]++) order[++n] = $i }
    END { for (i = 1; i <= n; i++) print order[i], seen[order[i]] }'
add gawk -- gawk "$count_in_awk" in/text
add mawk -- mawk "$count_in_awk" in/text
add original-awk -- original-awk "$count_in_awk" in/text
add busybox -- busybox awk "$count_in_awk" in/text
add bc file=work.bc -- bc -lq work.bc <<<'scale = 300; 4 * a(1)'
add dc -- dc -e '800 k 2 v p'
add m4 file=work.m4 -- m4 work.m4 <<'EOF'
define(`fib', `ifelse(eval($1 < 2), 1, $1, `eval(fib(decr($1)) + fib(eval($1 - 2)))')')fib(19)
EOF

# Shells fork, execute, wait and trap.
count_in_shell='trap "echo caught" USR1
    sum=0
    while read -r first second rest; do sum=$(((sum * 31 + ${#first} + ${#rest}) % 1000003)); done <in/small.txt
    i=0
    while [ $i -lt 2500 ]; do i=$((i + 1)); sum=$((sum + i % 7)); done
    for n in 1 2 3; do echo "$(head -n $n in/small.txt | wc -w)"; done
    (exit 3) &
    wait $!
    echo $sum $?
    kill -s USR1 $$
    exit 7'
add bash status=7 -- bash -c "$count_in_shell"
add dash status=7 -- dash -c "$count_in_shell"
add zsh status=7 -- zsh -fc "$count_in_shell"
add ksh93u+m status=7 -- ksh93 -c "$count_in_shell"
add mksh status=7 -- mksh -c "$count_in_shell"
add fish long -- fish --no-config -c 'for line in (cat in/small.txt); string split " " $line | count; end'
add tcsh file=work.csh -- tcsh -f work.csh <<'EOF'
@ sum = 0
foreach n (`seq 600`)
    @ sum = ($sum * 31 + $n) % 10007
end
echo $sum
EOF
