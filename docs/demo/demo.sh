#!/bin/bash
# usage: demo.sh BUILD [SECONDS]
# Streams a simulated engine into a daemon of its own, shows the live feed, and leaves nothing behind.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
if [ -t 1 ]; then seconds=${2:-60}; else seconds=${2:-10}; fi
rate=400

folder=$(mktemp -d)
export NARX_ADDRESS=$folder/narxd.sock

clean_up() {
    jobs -p | xargs -r kill 2>/dev/null || true
    wait
    rm -rf "$folder"
}
trap clean_up EXIT

step() {
    printf '\n$ %s\n' "$*"
    "$@"
}

echo "This demo runs for $seconds seconds. Ctrl-C ends it sooner."
# In a session of its own, so that it outlives Ctrl-C and can give the last status.
setsid narxd --socket "$NARX_ADDRESS" --state "$folder/state" --http 127.0.0.1:0 2>"$folder/log" &
daemon=$!
until narxctl status &>/dev/null; do
    kill -0 "$daemon" 2>/dev/null || { cat "$folder/log" >&2 && exit 1; }
    sleep 0.05
done

step narxctl open engine --inputs rack --outputs speed --set 'units={rack: mm, speed: rpm}' \
    --set "period=$(awk "BEGIN { print 1 / $rate }")"

step narxctl dashboard engine
if [ -t 0 ] && [ -t 1 ]; then
    read -rt 15 -p "Open that link to watch it learn. The rig starts in 15 s, or with Enter." || echo
fi

printf '\n$ narxctl simulate engine | narxctl feed engine - --rate %s &\n' "$rate"
printf '$ narxctl watch engine --every 97\n'
narxctl watch engine --every 97 --from 0 &
watcher=$!
trap : INT
# Through cat, so that no progress line mixes with the feed.
narxctl simulate engine --samples $((seconds * rate)) |
    narxctl feed engine - --rate "$rate" 2>&1 >/dev/null | cat >&2 || [ $? = 130 ]
kill "$watcher" 2>/dev/null || true
wait "$watcher" || true

step narxctl status engine
printf '\nNow try your own record:\n  %s/narxctl identify FILE --inputs NAME --outputs NAME\n' "$1"
