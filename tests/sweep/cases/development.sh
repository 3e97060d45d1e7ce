# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are for the programs and the later steps.
# Compilers, linkers, build tools, version control, and tools that watch other programs.

add gcc long -- gcc -O2 -c in/small.c
add g++ long file=work.cpp -- g++ -O1 -S work.cpp <<'EOF'
template <int N> struct Tower { virtual long height(long x) { return Tower<N - 1>().height(x * N) + 1; } };
template <> struct Tower<0> { long height(long x) { if (x < 0) throw x; return x; } };
long height(long x) { return Tower<12>().height(x); }
EOF
add gfortran long file=work.f90 -- gfortran -O2 -S work.f90 <<'EOF'
subroutine smooth(grid, n)
    real :: grid(n, n)
    grid(2:n-1, :) = (grid(1:n-2, :) + grid(3:n, :)) / maxval(grid)
end subroutine
EOF
add clang long -- clang -O1 -c in/small.c
add clang-format long -- clang-format in/code.c
add llvm,clang long -- opt -O2 -S in/small.ll
add llvm,clang long -- llc -o out.s in/small.ll
add tcc,libc6-dev file=work.c -- tcc in/big.c -run work.c <<'EOF'
#include <stdio.h>
int main(void) {
    unsigned state = 1;
    for (int i = 0; i < 3000000; i++) state = state * 69069 + 1;
    return printf("%u\n", state) < 0;
}
EOF
add golang-go untraceable before='cp "$here/go_library/work.go" .' -- gofmt -r 'a + b -> b + a' work.go
add golang-go untraceable -- go doc -all sort
add esbuild untraceable -- esbuild --minify in/code.js
add shfmt untraceable -- shfmt -i 4 in/code.sh
add shellcheck long status=1 -- shellcheck in/code.sh
add nasm -- nasm -f elf64 -o out.o in/code.asm
add yasm -- yasm -f elf64 -o out.o in/code.asm
add wabt file=work.wat before='wat2wasm work.wat' -- wasm-interp --run-all-exports work.wasm <<'EOF'
(module
  (func $fib (param i32) (result i32)
    (if (result i32) (i32.lt_u (local.get 0) (i32.const 2)) (then (local.get 0))
      (else (i32.add (call $fib (i32.sub (local.get 0) (i32.const 1)))
                     (call $fib (i32.sub (local.get 0) (i32.const 2)))))))
  (func (export "main") (result i32) (call $fib (i32.const 24))))
EOF

add binutils -- as -o out.o in/code.s
add binutils -- ld.bfd -shared -o out.so in/big.o
add binutils -- ld.gold -shared -o out.so in/big.o
add lld long -- ld.lld -shared -o out.so in/big.o
# By default mold leaves its work to a child that outlives it.
add mold -- mold --no-fork -shared -o out.so in/big.o
add binutils -- objdump -dl in/code.o
add binutils -- readelf --debug-dump=info in/code.o
add binutils -- objcopy --compress-debug-sections in/big.o out.o
add elfutils -- eu-readelf --debug-dump=info -N in/code.o

add bison file=work.y -- bison --report=all -Wnone -Wcounterexamples work.y <<'EOF'
%token NUMBER IF ELSE
%%
statement: IF sum statement | IF sum statement ELSE statement | sum ';';
sum: sum '+' sum | '(' sum ')' | NUMBER;
EOF
keywords() { grep -oE '\b[a-z]{8}\b' in/small.txt | sort -u; }
add flex long before='{ echo %%; keywords | sed -n "1,150s/$/ return 1;/p"; } >work.l' -- flex -Cf work.l
add gperf before='keywords | sed -n 1,600p >words' -- gperf words
add re2c file=work.re -- re2c --no-generation-date work.re \
    <<<'/*!re2c [ab]* "a" [ab]{10} { return 1; } * { return 0; } */'
add ragel file=work.rl -- ragel -G2 work.rl <<<'%%{ machine m; main := [ab]* "a" [ab]{10}; write data; write exec; }%%'
add protobuf-compiler \
    before='seq 600 | sed "s/.*/message M& { optional string a = 1; repeated M1 b = 2; }/" >work.proto' \
    mask='^.*No syntax specified' -- protoc --python_out=. work.proto
add universal-ctags -- ctags-universal -f - --kinds-c=+l in/big.c
add cppcheck -- cppcheck --enable=style in/small.c
add indent -- indent -kr -st in/big.c
add astyle stdin=in/code.c -- astyle --style=allman
add doxygen long file=Doxyfile -- doxygen -q <<'EOF'
INPUT = in/small.c
EXTRACT_ALL = YES
GENERATE_HTML = NO
GENERATE_LATEX = NO
GENERATE_XML = YES
EOF

add make file=Makefile -- make -s -j2 <<'EOF'
numbers := $(shell seq 600)
all: $(addsuffix .part,$(wordlist 1,8,$(numbers)))
	cat $^; echo $(words $(sort $(foreach a,$(numbers),$(foreach b,$(wordlist 1,60,$(numbers)),$a$b))))
%.part:
	sed -n $*p in/text >$@
EOF
write_ninja_file() {
    printf 'rule line\n command = sed -n $out\\p in/small.txt >$out\n'
    seq 8 | sed 's/.*/build &: line/'
    seq 4000 | sed 's/.*/build p&: phony 1 2 3 4 5 6 7 8/'
}
add ninja-build before='write_ninja_file >build.ninja' after='rm .ninja_log' -- ninja --quiet
add cmake file=work.cmake -- cmake -P work.cmake <<'EOF'
file(STRINGS in/small.txt lines)
list(SORT lines)
foreach(line IN LISTS lines)
    string(SHA1 sum "${sum}${line}")
endforeach()
execute_process(COMMAND echo ${sum})
EOF

make_git_history() {
    git init -q repository
    for version in in/text in/edited.txt in/other.txt; do
        cp "$version" repository/file
        git -C repository add file
        git -C repository -c user.name=sweep -c user.email=sweep@localhost commit -qm "$version"
    done
}
add git before=make_git_history after='rm -rf repository' -- git -C repository log --patch --patience --format=%s
add mercurial long before='hg init . && cp in/text file && hg commit -qAm one -u sweep file && cp in/edited.txt file' \
    after='rm -r .hg' -- hg diff --nodates --git file
make_subversion_history() {
    svnadmin create "$HOME/repository"
    svn import -qm one in/text "file://$HOME/repository/file"
}
add subversion \
    before='make_subversion_history && svn checkout -q "file://$HOME/repository" . && cp in/edited.txt file' \
    after='rm -r .svn' -- svn diff file
add rcs before='cp in/text file && ci -q -l -t-one -d2020-01-01 -wsweep file && cp in/edited.txt file' \
    -- ci -mtwo -d2020-01-02 -wsweep file

# Each of these watches or emulates only a child of its own.
add gdb long file=work.c before='gcc -g -o work work.c' mask='process \d+' \
    -- gdb -nx -batch -iex 'set debuginfod enabled off' \
    -ex 'break depth if n == 3' -ex run -ex backtrace -ex continue work <<'EOF'
int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); }
int main(void) { return depth(20); }
EOF
add strace -- strace -e trace=write -e signal=none -P stdout --quiet=all sed s/a/b/ in/text
add valgrind long -- valgrind -q --vgdb=no --tool=none cksum in/small.txt
add qemu-user -- qemu-x86_64 /usr/bin/sort in/small.txt
add fakeroot -- fakeroot sh -c 'cp in/text file && chown 5:6 file && stat -c %u:%g file && gzip -nc file | cksum'
add faketime,perl -- faketime -f '2020-01-01 00:00:00' perl -ne 'print time, " $_" if /ba.*ko/' in/big.txt
