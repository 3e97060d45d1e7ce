# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are for the programs and the later steps.
# Databases and servers. Each listens only on a Unix socket in the run's own folder, and its client ends it.

postgres_folder() {
    printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1
}

query_postgres() {
    # A client that came too early would be refused, and the server would log that.
    await grep -q ^ready "$HOME/cluster/postmaster.pid"
    psql -X -v ON_ERROR_STOP=1 -h "$HOME" -U sweep postgres <<'EOF'
create table rows (id int primary key, name text, kind text, value int);
\copy rows from program 'head -n 2000 in/table.csv' csv header
create index on rows (name);
update rows set value = value + 1 where id % 9 = 0;
vacuum analyze rows;
set parallel_setup_cost = 0; set parallel_tuple_cost = 0; set min_parallel_table_scan_size = 0;
select kind, count(distinct name), sum(value) from rows group by kind order by kind;
select count(*) from rows a join rows b on a.value = b.id;
checkpoint;
EOF
    "$(postgres_folder)/pg_ctl" stop --silent --no-wait -D "$HOME/cluster"
}
# The socket's folder is relative to the cluster.
add postgresql name=postgres before='cp -a in/cluster "$HOME"' client=query_postgres \
    -- "$(postgres_folder)/postgres" -D ../home/cluster -k .. -c listen_addresses= -c fsync=off -c log_line_prefix= \
    -c log_min_messages=fatal -c log_checkpoints=off -c autovacuum=off -c dynamic_shared_memory_type=mmap
add postgresql long name=initdb after='ls -R cluster >listing && rm -r cluster' \
    -- "$(postgres_folder)/initdb" --no-sync --auth=trust cluster

query_redis() {
    local cli=(redis-cli -s socket)
    await "${cli[@]}" ping
    mawk -F , 'NR > 1 && NR < 600 { print "zincrby", $3, $4, $2 }' in/table.csv | "${cli[@]}"
    "${cli[@]}" eval 'for i = 1, 4000 do redis.call("hincrby", "squares", i * i % 999, i) end' 0
    "${cli[@]}" bgsave
    await test -f dump.rdb
    "${cli[@]}" debug reload
    "${cli[@]}" debug digest
    "${cli[@]}" shutdown nosave
}
add redis-server client=query_redis after='rm dump.rdb' \
    -- redis-server --port 0 --unixsocket socket --enable-debug-command local --logfile ../home/log

add mariadb-server-core long file=work.sql stdin=work.sql before='mkdir "$HOME/data"' \
    mask='^[\d-]+ +[\d:]+|server_uid .*' after='cp "$HOME/data/sweep/answer.CSV" .' \
    -- mariadbd --no-defaults --bootstrap --skip-networking --datadir=../home/data --log-warnings=0 \
    --innodb-log-file-size=4M --innodb-buffer-pool-size=16M --innodb-use-native-aio=0 <<'EOF'
create database sweep;
use sweep;
create table squares (id int primary key, value int, key (value)) engine = InnoDB;
insert into squares select seq, seq * seq % 999 from seq_1_to_20000;
create table answer (value int not null, total int not null) engine = CSV;
insert into answer select value, sum(id) from squares group by value order by value;
EOF
add sqlite3 -- sqlite3 out.db '.import --csv in/table.csv rows' 'create index names on rows (name)' \
    'select kind, count(distinct name), sum(value) from rows group by kind'
add db5.3-util after='db5.3_dump out.db >dump && rm out.db' -- db5.3_load -T -t btree -f in/text out.db

echo_through_socat() {
    await test -S socket
    socat -t 60 - UNIX-CONNECT:socket <in/text
}
add socat client=echo_through_socat -- socat -b 32 -t 60 UNIX-LISTEN:socket EXEC:'tr a-z A-Z'

serve_one_page() {
    { printf 'HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n' && gzip -1 <in/big.txt; } >"$HOME/answer"
    socat -t 60 UNIX-LISTEN:"$HOME/socket" - <"$HOME/answer" >/dev/null &
    until [[ -S $HOME/socket ]]; do sleep 0.02; done
}
add curl,socat before=serve_one_page -- curl -sS --compressed --unix-socket ../home/socket http://localhost/

query_bus() {
    await test -S socket
    for _ in {1..30}; do
        dbus-send --bus=unix:path=socket --print-reply=literal --dest=org.freedesktop.DBus / \
            org.freedesktop.DBus.Introspectable.Introspect
    done
    kill -TERM "${program_pid:?}"
}
add dbus-daemon,dbus-bin file=bus.conf client=query_bus -- dbus-daemon --config-file=bus.conf --nosyslog <<'EOF'
<busconfig>
  <listen>unix:path=socket</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>
EOF
