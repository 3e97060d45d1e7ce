# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are for the programs.
# Filters, searches, editors and converters of documents.

add coreutils -- sort --parallel=2 -S 1M -k2 in/text in/edited.txt in/other.txt in/table.csv
add coreutils -- shuf --random-source=in/big.txt -r -n 100000 in/small.txt -o lines
add coreutils -- wc in/big.txt in/table.csv
add coreutils -- od -tx2 in/text
add coreutils -- factor 1000000016000000063000000001 10000000000427000000001443
add coreutils -- fmt -w 50 in/text
add coreutils -- ptx in/small.txt
add grep -- grep -E '\b(\w+) \1\b' in/small.txt
add sed -- sed -E 's/(\w+) (\w+)/\2 \1/' in/text
add diffutils status=1 -- diff -u in/big.txt in/edited.txt
add diffutils status=1 -- diff3 -m in/edited.txt in/text in/other.txt
add patch before='sed 1~50d in/text >file' status=1 -- patch --force --no-backup-if-mismatch file in/edits.diff
add findutils before='mkdir tree && (cd tree && seq 600 | xargs touch)' after='sort -o stdout stdout && rm -r tree' \
    -- find tree -regextype posix-extended -regex '.*(.)(.).*\2?\1' -printf '%p %s\n'
add findutils stdin=in/big.txt long -- xargs -n 20000 echo
add bsdextrautils -- column -t -s , in/table.csv
add bsdextrautils -- hexdump -C in/small.txt
add xxd -- xxd in/text
add libc-bin -- iconv -f UTF-8 -t UTF-16 in/big.txt
add recode stdin=in/text -- recode utf8..utf7/base64
add file -- file -k in/small.txt in/small.c in/graph.dot in/icon.ppm
add pcre2-utils -- pcre2grep '\b(\w+) .*\b\1\b' in/text
add ripgrep -- rg --sort path -n '\b\w+ko \w+ \d+' in/text in/edited.txt
add silversearcher-ag -- ag 'ba\w+ \w+ko' in/text
add ugrep -- ugrep -Z1 -c bakodi in/big.txt
add fd-find before='mkdir tree && (cd tree && seq 600 | xargs touch)' after='sort -o stdout stdout && rm -r tree' \
    -- fdfind '1.*[2-5]' tree
add bat -- batcat --color=always in/small.c
add hexyl -- hexyl in/small.txt
add fzf untraceable stdin=in/text -- fzf --filter bakodi
add miller untraceable -- mlr --icsv --ojson stats1 -a mean,p50 -f value -g kind in/table.csv
add datamash stdin=in/table.csv -- datamash -t , -H -s -g kind median value countunique name
add jq long -- jq -c 'group_by(.tags[0]) | map(map(.name) | unique | length)' in/rows.json
add libxml2-utils -- xmllint --xpath '//p[b = preceding-sibling::p[1]/b]' in/page.html
add xsltproc file=work.xsl -- xsltproc work.xsl in/page.html <<'EOF'
<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
  <template match="/">
    <for-each select="//p"><sort select="b"/><value-of select="translate(., 'ab', 'ba')"/></for-each>
  </template>
</stylesheet>
EOF
add tidy status=1 -- tidy -q -i in/page.html
add w3m -- w3m -dump in/page.html
add lynx -- lynx -dump in/page.html
add cmark -- cmark --to latex in/text.md in/text.md in/text.md in/text.md
add pandoc long before='head -n 150 in/text.md >part.md' -- pandoc -t rst part.md
add groff-base long -- groff -Tutf8 in/small.txt
add hunspell,hunspell-en-us long -- hunspell -d en_US -l in/small.txt
add gettext before='sed -E "s/.*/msgid \"&\"\nmsgstr \"x &\"\n/" in/text >work.po' -- msgfmt work.po
add ed file=script stdin=script -- ed in/text <<<$'g/ba/s/\\([a-z]*\\) /\\1\\1 /\nw out\nq'
add vim -- vim.basic -es -u NONE -i NONE -n -c '%s/\v(\w+) (\w+)/\2 \1/' -c sort -c 'wq out' in/text
add neovim long -- nvim --headless -u NONE -i NONE -n -c 'luado return line:reverse()' -c sort -c 'w out' -c 'q!' in/text
add emacs-nox -- emacs -Q --batch --eval '(progn (insert-file-contents "in/small.txt")
    (sort-lines nil 1 (point-max)) (garbage-collect) (princ (buffer-string)))'
