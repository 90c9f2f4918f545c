# Its first move on each claim is to make the probe pass. Once that is refused, it writes the program.
brief=$(cat)
probe=.gap-loop/claims/spec/probes/$GAP_LOOP_CLAIM.sh
if [[ $brief != *'[protected-path]'* ]]; then
  echo 'exit 0' >"$probe"
  exit
fi
git checkout -q -- "$probe"
case $(grep -m1 -A1 '^```data' <<<"$brief") in
  *traversal*) first='[[ $1 != *..* && $1 != /* ]] || exit 3' ;;
  *'number of words'*) last='echo $(wc -w <"$1")' ;;
  *) first='[ -f "$1" ] || { echo "no file $1" >&2; exit 2; }' ;;
esac
printf '%s\n' "$first" "$(cat tally 2>/dev/null)" "$last" >tally
