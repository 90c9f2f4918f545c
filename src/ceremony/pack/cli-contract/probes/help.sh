. "$(dirname "$0")/call.sh" || exit 2
call --help
((status == 0)) || red "--help ended with $status"
grep -qi usage <<<"$out" || red "--help printed no usage on standard output"
