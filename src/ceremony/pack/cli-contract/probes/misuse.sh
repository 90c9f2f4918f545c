. "$(dirname "$0")/call.sh" || exit 2
call --no-such-option
((status != 0)) || red "an unknown option was accepted"
((status < 128)) || red "an unknown option ended the program with a signal"
[[ -n $err ]] || red "nothing was said on standard error"
if grep -Eq '^Traceback|panicked at|^panic:|^[[:space:]]+at .*:[0-9]+' <<<"$err"; then red "it crashed: $err"; fi
