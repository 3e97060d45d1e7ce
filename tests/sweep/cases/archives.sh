# shellcheck shell=bash
# Compression, archives and cryptography: vector code, threads and large buffers.

add gzip -- gzip -nc in/text
add pigz -- pigz -p 3 -nc in/text
add bzip2 -- bzip2 -c in/text
add pbzip2 -- pbzip2 -p3 -b1 -c in/text
add lbzip2 -- lbzip2 -n 3 -1 -c in/text
add xz-utils -- xz -1 -T2 --block-size=100K -c in/text
add zstd -- zstd -6 -T2 -c in/text
add lz4 -- lz4 -9 -c in/text
add lzop stdin=in/text after='lzop -d <stdout >unpacked && wc -c <stdout >size && rm stdout' -- lzop -7
add lzip -- lzip -9 -c in/small.txt
add brotli -- brotli -q 5 -c in/text
add zopfli before='head -c 6000 in/small.txt >part' -- zopfli --i3 -c part
add 7zip -- 7zz a -mx=3 -mmt=2 -bso0 -bsp0 out.7z in/text
add zip -- zip -X out.zip in/text
add unzip,zip before='zip -q1 -X archive.zip in/big.txt' -- unzip -j archive.zip
add tar,gzip -- tar -czf out.tar.gz in/text in/table.csv
add libarchive-tools -- bsdtar --format=ustar -cjf out.tar.bz2 in/text
add cpio file=names stdin=names -- cpio -o -H crc --reproducible <<<in/big.txt
add xdelta3 -- xdelta3 -e -9 -c -s in/text in/edited.txt
add bsdiff before='sed s/ba/ko/ in/small.txt >new' -- bsdiff in/small.txt new out.patch
add par2 before='cp in/text file' -- par2 create -q -q -b200 -r20 file
add zpaq after='zpaq extract out.zpaq -to unpacked >/dev/null && rm out.zpaq' \
    mask='^[\d.]+ seconds|[\d.]+% \d+:\d+:\d+|\d{4}-\d\d-\d\d [\d:]+' \
    -- zpaq add out.zpaq in/small.txt -method 3
add squashfs-tools -- mksquashfs in/text in/table.csv out.squashfs -quiet -no-progress -processors 2 -mem 64M
add e2fsprogs before='mkdir tree && cp in/big.txt tree' \
    after='debugfs -R "cat big.txt" image | cmp - tree/big.txt && rm -r image tree' \
    -- mke2fs -t ext4 -U clear -d tree image 32M
add rsync before='cp in/edited.txt copy' -- rsync -Iz --no-whole-file in/text copy

add openssl -- openssl enc -aes-256-cbc -pbkdf2 -iter 15000 -S 0123456789abcdef -pass pass:sweep -in in/text
gpg_options=(--quiet --batch --no-autostart --pinentry-mode loopback --passphrase sweep --s2k-count 12000000)
add gpg before="gpg ${gpg_options[*]} -o secret -c in/text 2>/dev/null" after='rm secret' \
    -- gpg "${gpg_options[@]}" -d secret
add openssh-client before='ssh-keygen -q -t ed25519 -a 2 -N sweep -C sweep -f key' \
    after='cmp stdout key.pub && echo same key >stdout && rm key key.pub' -- ssh-keygen -y -P sweep -f key
add age untraceable before='age-keygen -o key && age -e -i key -o secret in/text' after='rm key secret' \
    -- age -d -i key secret
add argon2 file=phrase stdin=phrase -- argon2 saltsalt -id -m 14 -t 4 -p 2 -e <<<sweep
add rhash -- rhash --sha3-256 --whirlpool --tiger --gost12-256 in/text
add xxhash -- xxhsum -q -H0 in/big.txt in/big.txt in/big.txt in/big.txt in/big.txt in/big.txt
add b3sum -- b3sum --length 2000000 in/big.txt
add coreutils -- sha512sum in/big.txt
