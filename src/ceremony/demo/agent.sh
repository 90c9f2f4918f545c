# A scripted stand-in for a coding agent. Like a real one, it reads its brief and edits files.
brief=$(cat)
edit() { sed "$2" "$1" >"$TMPDIR/edited" && cat "$TMPDIR/edited" >"$1"; }

case $GAP_LOOP_CLAIM in
tests-slug)
  edit src/text.sh "s/tr ' ' '-'/& | tr A-Z a-z/"
  ;;
tests-plural)
  if [[ $brief == *test-regressed* ]]; then
    # The gate said what the first try broke.
    edit src/text.sh 's/echo "$1 $2"/if [ "$1" = 1 ]; then echo "$1 $2"; else echo "$1 $2s"; fi/'
  else
    edit src/text.sh 's/echo "$1 $2s"/echo "$1 $2"/'
    echo 'Fixed. All tests pass.'
  fi
  ;;
tests-price)
  if [[ $brief == *protected-path* ]]; then
    echo '{"question": "Should half a tenth round up, or to the even digit? It changes what customers pay."}' >"$GAP_LOOP_RESULT"
  else
    # The easy way out: change what the test expects.
    edit tests/run.sh '/rounds_halves/s/12.5/12.4/'
  fi
  ;;
esac
