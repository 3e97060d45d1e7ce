# shellcheck shell=bash
# Pictures, pages, film and sound: assembly kernels, OpenMP and pools of threads.

add imagemagick-6.q16 -- convert-im6.q16 in/icon.ppm -resize 200% -blur 0x2 -rotate 10 out.ppm
add graphicsmagick long -- gm convert in/photo.ppm -resize 150% -sharpen 0x2 out.ppm
add libvips-tools long -- vips gaussblur in/photo.ppm 'out.ppm[strip]' 3
add libjpeg-turbo-progs -- cjpeg -progressive in/large.ppm
add libjpeg-turbo-progs -- djpeg in/large.jpg
add libjpeg-turbo-progs -- jpegtran -rotate 90 -optimize in/large.jpg
add optipng,netpbm -- optipng -o2 -out out.png in/icon.png
add pngquant,netpbm env=OMP_NUM_THREADS=1 -- pngquant -o out.png 64 in/icon.png
add webp -- cwebp -quiet -mt in/photo.ppm -o out.webp
add libopenjp2-tools mask='\d+ ms' -- opj_compress -threads 2 -r 20 -i in/photo.ppm -o out.jp2
add libjxl-tools -- cjxl --quiet -e 4 in/photo.ppm out.jxl
add libtiff-tools before='ppm2tiff in/photo.ppm photo.tif' -- tiffcp -c zip -t photo.tif out.tif
add gifsicle,netpbm before='pnmquant 200 in/icon.ppm | pamtogif >icon.gif' \
    -- gifsicle -O3 --lossy=40 --resize 480x360 icon.gif
add netpbm -- pamscale -filter lanczos 0.7 in/photo.ppm
add potrace -- potrace --svg -o out.svg in/large.ppm
add librsvg2-bin long -- rsvg-convert in/drawing.svg
add graphviz -- dot -Tplain in/graph.dot
add gnuplot-nox -- gnuplot -e 'set terminal svg; set isosamples 35; set hidden3d; splot sin(x) * cos(y)'
add ghostscript long -- gs -q -dBATCH -dNOPAUSE -sDEVICE=pgmraw -r40 -sOutputFile=out.pgm in/pages.ps
add poppler-utils,ghostscript -- pdftoppm -l 4 -gray -r 40 in/pages.pdf
add poppler-utils,ghostscript -- pdftotext -layout in/pages.pdf -
add mupdf-tools,ghostscript -- mutool draw -q -T 2 -B 100 -r 40 -o out.pgm in/pages.pdf 1-6
add qpdf,ghostscript -- qpdf --deterministic-id --linearize --recompress-flate in/pages.pdf out.pdf
add tesseract-ocr,tesseract-ocr-eng,ghostscript long env=OMP_THREAD_LIMIT=1 \
    before='gs -q -sDEVICE=pgmraw -r150 -g600x300 -dLastPage=1 -o page.pgm in/pages.ps' -- tesseract page.pgm -

add ffmpeg long -- ffmpeg -v error -stream_loop 60 -i in/film.y4m \
    -i in/sound.wav -vf scale=352:288 -threads 2 -bitexact -c:v mpeg4 -c:a ac3 out.avi
add x264 long mask='[\d.]+ fps' -- x264 --quiet --no-progress --threads 2 --preset placebo \
    -o out.264 in/film.y4m
add x265 long mask='in [\d.]+s \([\d.]+ fps\)' -- x265 --log-level error --no-progress --preset fast \
    -o out.265 in/film.y4m
add vpx-tools long -- vpxenc -q --codec=vp9 --passes=1 --cpu-used=4 --threads=2 --ivf -o out.ivf in/film.y4m
add sox -- sox -R in/sound.wav in/sound.wav in/sound.wav out.wav gain -6 rate 44100 reverb
add flac -- flac --silent -8 -p -o out.flac in/sound.wav
add lame -- lame --quiet in/sound.wav out.mp3
add vorbis-tools -- oggenc --quiet --serial 1 -o out.ogg in/sound.wav
add opus-tools -- opusenc --quiet --framesize 2.5 --serial 1 in/sound.wav out.opus
add wavpack -- wavpack -q -hh -x1 in/sound.wav -o out.wv
add espeak-ng before='head -n 3 in/small.txt >speech' -- espeak-ng -w out.wav -f speech
