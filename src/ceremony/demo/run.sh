# Runs the tests, and writes a JUnit report to the path in $1.
. src/text.sh
status=0
check() { # file, name, actual, expected
  printf '<testcase classname="%s" name="%s">' "$1" "$2"
  if [ "$3" != "$4" ]; then
    printf '<failure message="got %s, expected %s"/>' "$3" "$4"
    status=1
  fi
  echo '</testcase>'
}
{
  echo '<testsuite name="text">'
  check slug joins_words "$(slug 'a b')" a-b
  check slug is_lower_case "$(slug 'Hello World')" hello-world
  check plural of_many "$(plural 3 page)" '3 pages'
  check plural of_one "$(plural 1 page)" '1 page'
  check price of_round_amounts "$(price 1250)" 12.5
  check price rounds_halves "$(price 1245)" 12.5
  echo '</testsuite>'
} >"$1"
exit $status
