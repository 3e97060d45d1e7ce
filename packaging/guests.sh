# What the checks on other systems share: Debian's packages for those, a sample program, and booting under qemu.
# The script that sources this sets `project`, and `work`, a folder for downloads.
# shellcheck shell=bash disable=SC2154

# unpack_packages SUITE ARCHITECTURE FOLDER PACKAGE... takes what they depend on too, and runs none of their scripts.
unpack_packages() {
    mkdir -p "${3%/*}"
    mmdebstrap --quiet --variant=extract --arch="$2" --include="${*:4}" "$1" "$3" "$("$project/packaging/debian-mirror")"
}

# fetch_kernel SUITE ARCHITECTURE PACKAGE prints the path of the image.
fetch_kernel() {
    local image=$work/$1-$3
    if [[ ! -f $image ]]; then
        rm -rf "$image.root"
        unpack_packages "$1" "$2" "$image.root" "$3" >&2
        mv "$image.root"/boot/vmlinuz-* "$image"
        rm -rf "$image.root"
    fi
    echo "$image"
}

# copy_with_libraries FROM_ROOT TO_ROOT FILE... puts libraries among the files, and all that the files need, in /lib.
copy_with_libraries() {
    local file name found
    mkdir -p "$2/lib"
    for file in "${@:3}"; do
        [[ $file == "$2"/* ]] || cp "$file" "$2/lib"
        for name in $(readelf --dynamic "$file" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
            found=$(find "$1/lib" "$1/usr/lib" -maxdepth 2 -name "$name" -print -quit)
            [[ -e $2/lib/$name ]] || copy_with_libraries "$1" "$2" "$found"
        done
    done
}

# add_sample_program ROOT COMPILER... builds it into /opt/check, beside the script that records it.
add_sample_program() {
    local folder=$1/opt/check sources=$project/tests/workloads/platform
    mkdir -p "$folder"
    "${@:2}" -O2 -g -shared -fPIC -o "$folder/libearly.so" "$sources/early.c"
    "${@:2}" -O2 -g -shared -fPIC -o "$folder/libplugin.so" "$sources/plugin.c"
    # shellcheck disable=SC2016 # the loader expands this
    "${@:2}" -O2 -g -o "$folder/platform" "$sources/platform.c" -L "$folder" -learly -ldl -pthread -Wl,-rpath,'$ORIGIN'
    cp "$project/packaging/record-and-check" "$folder"
}

# boot_guest ROOT COMMAND QEMU... runs the command in a machine whose only files are those of ROOT, which has busybox.
boot_guest() {
    mkdir -p "$1"/{proc,sys,dev,tmp}
    install /dev/stdin "$1/init" <<EOF
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs dev /dev && ln -s /proc/self/fd /dev/fd
uname -rm
$2 && echo guest passed
poweroff -f
EOF
    (cd "$1" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$work/initrd"
    timeout 30m "${@:3}" -initrd "$work/initrd" -m 3G -smp 2 -nic none -nographic -no-reboot </dev/null | tee "$work/console"
    grep -q '^guest passed' "$work/console"
}
