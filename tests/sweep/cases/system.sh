# shellcheck shell=bash
# Suites that test the kernel's interface: signals, threads, mappings, descriptors and children.

# asyncio adds a line whenever one of its steps takes over 0.1 s, as it may alone on a busy machine.
drop_slow_steps() {
    perl -pi -e 's/Executing <.*> took [\d.]+ seconds\n//' stderr
}

# The verbose form names each test with its outcome, so a test that is skipped only under memsample shows too.
python_version=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null || echo 3.11)
for suite in test_signal test_subprocess test_os; do
    add "python3,libpython$python_version-testsuite" long name=$suite mask='in [\d.]+s$|resolution: [\d.]+' \
        after=drop_slow_steps -- python3 -m unittest -v test.$suite
done

# stress STRESSOR OPERATIONS [OPTION...] adds a stressor that touches only its own processes and temporary files.
stress() {
    add stress-ng name="stress-$1" mask='\[\d+\]|in [\d.]+s.*' \
        -- stress-ng "--$1" 1 "--$1-ops" "$2" --verify --no-rand-seed --timeout 0 "${@:3}"
}
stress bsearch 6
stress context 40
stress cpu 25 --cpu-method fft
stress dynlib 10
stress fp-error 20000
stress fork 90
stress funccall 12
stress get 80
stress tsearch 1 --tsearch-size 20000
stress longjmp 300
stress madvise 1
stress malloc 5000 --malloc-pthreads 2 --malloc-bytes 16K
stress matrix 120
stress memcpy 6
stress mmap 2 --mmap-bytes 4M --mmap-mprotect
stress mprotect 6000
stress mremap 3 --mremap-bytes 4M
stress pipe 20000
stress pthread 100 --pthread-max 20
stress qsort 3 --qsort-size 30000
stress rseq 20000
stress sigabrt 20
stress sigfpe 15000
stress signal 3000
stress signest 500
stress sigpending 5000
stress sigq 15000
stress sigrt 1500
stress sigsegv 6000
stress sigsuspend 3000
stress sigtrap 3000
stress stackmmap 2
stress str 1500
stress timer 500 --timer-freq 10000
stress itimer 20
stress tree 1 --tree-size 10000
stress vecmath 60
stress vfork 150
stress vm 384 --vm-bytes 4M --vm-method flip
