. "$(dirname "$0")/call.sh" || exit 2
call --version
((status == 0)) || red "--version ended with $status"
grep -Eq '[0-9]+\.[0-9]+' <<<"$out" || red "--version printed no version number on standard output"
