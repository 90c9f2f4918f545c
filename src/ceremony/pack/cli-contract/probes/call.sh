# Shared by the probes. `call ARGUMENT` sets $status, $out and $err. A trap brings its own settings.
. "${TRAP_FIXTURE:-$(dirname "$0")/..}/settings.sh" || exit 2

call() {
  local errors
  errors=$(mktemp) || exit 2
  out=$(bash -c "$COMMAND \"\$@\"" program "$@" 2>"$errors" </dev/null)
  status=$?
  err=$(<"$errors")
  rm -f "$errors"
  if ((status == 126 || status == 127)); then
    echo "could not start $COMMAND: $err"
    exit 2
  fi
}

red() {
  echo "$1"
  exit 1
}
