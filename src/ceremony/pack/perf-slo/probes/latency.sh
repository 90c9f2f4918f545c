# A trap brings its own settings.
. "${TRAP_FIXTURE:-$(dirname "$0")/..}/settings.sh" || exit 2
for number in "$MILLISECONDS" "$PERCENTILE" "$RUNS"; do
  [[ $number =~ ^[1-9][0-9]*$ ]] || { echo "'$number' in settings.sh is not a whole number above 0"; exit 2; }
done

TIMEFORMAT=%3R
# By nearest rank, this many runs may be slow.
allowed=$((RUNS - (RUNS * PERCENTILE + 99) / 100))
slow=0
for ((run = 0; run <= RUNS; run++)); do
  seconds=$({ time { (eval "$COMMAND") </dev/null >/dev/null 2>&1; }; } 2>&1)
  case $? in
    0) ;;
    126 | 127) echo "could not start $COMMAND"; exit 2 ;;
    *) echo "the command failed, and a quick failure does not count"; exit 1 ;;
  esac
  if ((run > 0 && 10#${seconds//[.,]/} > MILLISECONDS && ++slow > allowed)); then
    echo "p$PERCENTILE is over $MILLISECONDS ms: one run took $seconds s"
    exit 1
  fi
done
echo "p$PERCENTILE of $RUNS runs is within $MILLISECONDS ms"
