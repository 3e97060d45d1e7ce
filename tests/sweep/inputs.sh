# shellcheck shell=bash
# shellcheck disable=SC2154 # `run` sets stage and here, and judge.sh sets name.
# The generated inputs. A case names one as in/NAME, and the first case that does so makes it.

# generate PROGRAM runs the body of an awk program, which may draw numbers with pick(N) and words with word().
generate() {
    mawk 'function pick(n) { return int(rand() * n) }
          function word() { return vocabulary[int(3000 * rand() ^ 3)] }
          BEGIN {
              srand(1)
              for (i = 0; i < 3000; i++)
                  for (j = 1 + pick(4); j > 0; j--)
                      vocabulary[i] = vocabulary[i] \
                          substr("bdfgklmnprst", 1 + pick(12), 1) substr("aeiou", 1 + pick(5), 1)
              '"$1"'
          }'
}

prose() {
    generate "for (i = 0; i < $1; i++) { for (j = 3 + pick(9); j > 0; j--) printf \"%s \", word(); print pick(10000) }"
}

c_functions() {
    generate "for (i = 0; i < $1; i++)"'
        printf "int %s_%d(int* a, int n) {\n  int sum = %d;\n  for (int i = 0; i < n; i++) {\n" \
            "    if (a[i] %% %d == 1) sum += a[i] * i; else a[i] ^= sum >> %d;\n  }\n  return sum;\n}\n",
            word(), i, pick(99), 2 + pick(9), pick(8)'
}

# picture WIDTH HEIGHT prints a PPM file of waves, tiles and noise.
picture() {
    perl -e 'my ($width, $height) = @ARGV; srand 1; print "P6\n$width $height\n255\n";
        for my $y (1 .. $height) {
            print pack "C*", map {
                120 + 100 * sin($_ * $y / 9000), (($_ >> 5) ^ ($y >> 5)) % 2 * 180 + rand(20), $y % 256
            } 1 .. $width;
        }' "$1" "$2"
}

# shellcheck disable=SC2016 # The dollars are for awk and Perl.
print_input() {
    case $1 in
    small.txt) prose 1000 ;;
    text) prose 6000 ;;
    big.txt) prose 80000 ;;
    edited.txt) need text && mawk 'NR % 17 == 0 { $2 = "changed" } NR % 61 != 0' text ;;
    other.txt) need text && mawk 'NR % 170 == 8 { $1 = "other" } 1' text ;;
    edits.diff) need text edited.txt && { diff -u text edited.txt || (($? == 1)); } ;;
    text.md) need small.txt &&
        sed -E '1~20s/^/\n# /; 5~7s/^/- /; s/ (ba\w*)/ *\1*/; s/ (ko\w*)/ [\1](#\1)/' small.txt ;;
    table.csv) generate 'print "id,name,kind,value"
        for (i = 0; i < 10000; i++) printf "%d,%s,k%d,%d\n", i, word(), pick(40), pick(100000)' ;;
    rows.json) generate 'for (i = 0; i < 3000; i++)
        printf "%s{\"id\":%d,\"name\":\"%s\",\"tags\":[%d,%d]}\n", i ? "," : "[", i, word(), pick(40), pick(999)
        print "]"' ;;
    page.html) generate 'print "<html><head><title>rows</title></head><body>"
        for (i = 0; i < 2500; i++) printf "<p class=\"k%d\">%s <b>%s</b> %s</p>\n", pick(40), word(), word(), word()
        print "</body></html>"' ;;
    graph.dot) generate 'print "digraph {"; for (i = 0; i < 90; i++) print pick(60), "->", pick(60); print "}"' ;;
    small.c) c_functions 4 ;;
    code.c) c_functions 300 ;;
    big.c) c_functions 2000 ;;
    code.s) need code.c && gcc -S -g -fPIC -o - code.c ;;
    code.o) need code.s && as -o "$2" code.s ;;
    big.o) need big.c && gcc -c -g -fPIC -ffunction-sections -o "$2" big.c ;;
    small.ll) need small.c && clang -O1 -S -emit-llvm -o - small.c ;;
    code.asm) generate 'print "bits 64"
        for (i = 0; i < 1000; i++) printf "l%d: add rax, [rbx + %d]\njnz l%d\n", i, pick(999), pick(1000)' ;;
    code.js) generate 'for (i = 0; i < 4000; i++)
        printf "export function f%d(%s_) { let sum = 0; for (const x of [1, %d]) sum += x; return sum }\n",
            i, word(), i' ;;
    code.sh) generate 'print "#!/bin/sh"
        for (i = 0; i < 60; i++) printf "f%d() { for x in $1; do [ $x = %s ] && echo `cat $x`; done; }\n", i, word()' ;;
    photo.ppm) picture 320 240 ;;
    large.ppm) picture 1280 960 ;;
    icon.ppm) picture 120 90 ;;
    photo.png | icon.png) need "${1%.*}.ppm" && pnmtopng "${1%.*}.ppm" ;;
    large.jpg) need large.ppm && cjpeg -quality 95 large.ppm ;;
    film.y4m) perl -e 'print "YUV4MPEG2 W176 H144 F25:1 Ip A1:1 C420jpeg\n";
        for my $frame (1 .. 5) {
            print "FRAME\n",
                pack "C*", map { 128 + 90 * sin(($_ % 176 + 3 * $frame) * int($_ / 176) / 400) } 0 .. 38015;
        }' ;;
    sound.wav) perl -e 'srand 1; my $samples = 48000;
        print pack "A4 V A8 V v2 V2 v2 A4 V", "RIFF", 36 + 2 * $samples, "WAVEfmt ", 16, 1, 1, 48000, 96000, 2, 16,
            "data", 2 * $samples;
        print pack "s<*", map { 9000 * sin($_ * $_ / 2e6) + 4000 * sin($_ / 9) + rand 500 } 1 .. $samples' ;;
    drawing.svg) generate 'print "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"400\" height=\"400\">"
        for (i = 0; i < 120; i++)
            printf "<circle cx=\"%d\" cy=\"%d\" r=\"%d\" fill=\"#%03x\" opacity=\".5\"/>\n",
                pick(400), pick(400), pick(40), pick(4096)
        print "</svg>"' ;;
    pages.ps) generate 'print "%!PS\n/Times-Roman 11 selectfont"
        for (i = 1; i <= 720; i++)
            printf "72 %d moveto (%s %s %s) show %s\n",
                760 - i % 60 * 12, word(), word(), word(), i % 60 ? "" : "showpage"' ;;
    pages.pdf) need pages.ps && ps2pdf pages.ps - ;;
    formula.cnf) generate 'print "p cnf 150 750"
        for (i = 1; i <= 3 * 750; i++) printf "%d %s", (1 + pick(150)) * (pick(2) ? 1 : -1), i % 3 ? "" : "0\n"' ;;
    points) generate 'for (i = 0; i < 6000; i++) print rand() * 6 + 6, rand() * 60, rand()' ;;
    genome.fa) generate 'print ">genome"
        for (i = 0; i < 100000; i++) printf "%s", substr("ACGT", 1 + pick(4), 1); print ""' ;;
    reads.fa) need genome.fa &&
        mawk 'NR == 2 { for (i = 1; i <= 200; i++)
            print ">r" i "\n" substr($0, i * 40, 150) "T" substr($0, i * 40 + 155, 150) }' genome.fa ;;
    libwork.so) (cd "$here/go_library" && go build -buildmode=c-shared -o "$2" work.go) ;;
    go-linked) need libwork.so && gcc -O1 -pthread -o "$2" "$here/go_library/host.c" -L. -lwork -Wl,-rpath,"$PWD" ;;
    go-loaded) need libwork.so && gcc -O1 -pthread -o "$2" "$here/go_library/host.c" -DLIBRARY="\"$PWD/libwork.so\"" ;;
    cluster) "$(postgres_folder)/initdb" --no-sync --auth=trust --username=sweep "$2" >&2 ;;
    *)
        echo "there is no input called $1" >&2
        return 1
        ;;
    esac
}

# need NAME... makes the inputs that are missing. An input is printed, or written to the path that comes second.
need() {
    local input lock part
    for input in "$@"; do
        part=$stage/in/part.$input
        exec {lock}>"$stage/in/.$input.lock"
        flock "$lock"
        if [[ ! -e $input ]]; then
            rm -rf "$part"
            print_input "$input" "$part" >"$part.printed" || return
            [[ -e $part ]] || part=$part.printed
            mv "$part" "$input"
        fi
        exec {lock}>&-
    done
}

# Looks for in/NAME in the settings of the current case, and in the functions that its steps call.
make_inputs_of_case() {
    local text words input
    read -ra words <<<"$(setting before) $(setting client) $(setting after)"
    text="$(setting command) $(setting stdin) $(setting text) ${words[*]} $(declare -f -- '' "${words[@]}" || true)"
    cd "$stage/in" || return
    for input in $(grep -oP '(?<![\w/])in/\K[\w.-]+' <<<"$text" || true); do
        need "$input"
    done
}
