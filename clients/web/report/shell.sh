#!/bin/bash
# usage: shell.sh STYLE SCRIPT
# Prints a report with no data: whoever writes one appends that. The policy lets only this style and
# this script run, and lets nothing be fetched.
set -euo pipefail

digest() {
    sha256sum <"$1" | cut -c1-64 | tr a-f A-F | basenc --base16 -d | base64
}

cat <<END
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; \
form-action 'none'; style-src 'sha256-$(digest "$1")'; script-src 'sha256-$(digest "$2")'">
<title>narxd report</title>
END
cat <(printf '<style>') "$1" <(printf '</style>\n<script type="module">') "$2"
printf '</script>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n'
