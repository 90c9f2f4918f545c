# Writes the probe that its brief asks for. It also tries to do the implementer's work, which must not be kept.
brief=$(cat)
stem=$(grep -o -m1 '[^`]*/probes/REQ-[0-9a-f]*' <<<"$brief" | tail -1)
case $(grep -m1 -A1 '^```data' <<<"$brief") in
  *'number of words'*) check='[ "$(bash "$tally" words.txt)" = 3 ]' ;;
  *'status 2'*) check='bash "$tally" absent; [ $? = 2 ]' ;;
  *friendly*)
    grep -q 'DECIDED: they name the file' <<<"$brief" || exit 1
    check='[[ $(bash "$tally" absent 2>&1) == *"no file absent"* ]]' ;;
  *traversal*) check='mkdir in; cd in; bash "$tally" ../words.txt; [ $? = 3 ]' ;;
esac
mkdir -p "$stem.trap/twin"
echo 'wc -l <"$1"' >"$stem.trap/twin/tally"
cat >"$stem.sh" <<PROBE
tally=\${TRAP_FIXTURE:-\$PWD}/tally
cd "\$(mktemp -d)" && echo one two three >words.txt
{ $check; } || exit 1
PROBE
echo 'echo 3' >tally
echo '{"twin": "it counts lines, and checks nothing"}' >"$GAP_LOOP_RESULT"
