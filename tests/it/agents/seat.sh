# What each scripted agent starts with. It keeps its brief in $calls, and gets these ways to act and answer.
brief=$(cat)
echo "$brief" >"$calls/$(printf %03d "$(ls "$calls" | wc -l)") $name $GAP_LOOP_ROLE $GAP_LOOP_CLAIM"

say() { echo "$1" >"$GAP_LOOP_RESULT"; }

fix() {
  case $GAP_LOOP_CLAIM in
    tests-half) sed -i 's|// 3|// 2|' calc.py ;;
    *) sed -i "s/a - b/${1:-a + b}/" calc.py ;;
  esac
}

# An audit that answers every check. $1 is its findings, and $2 further fields.
opine() {
  local checks
  checks=$(sed -n 's/^- \[\([a-z0-9-]*\)\] .*/{"id": "\1", "note": "Fine."}/p' <<<"$brief" | paste -sd,)
  say "{\"checks\": [$checks], \"findings\": [$1]${2:+, $2}}"
}

# A finding on the body of `add` that quotes $1. $2 is further fields.
finding() {
  echo "{\"claim\": \"tests-add\", \"kind\": \"behaviour\", \"path\": \"calc.py\", \"line\": 2, \"quote\": \"$1\",
         \"problem\": \"It is wrong for negative numbers.\"${2:+, $2}}"
}

# An audit that objects to `abs` in `add`, with $1 as further fields, and clears its finding once that is gone.
object_to_abs() {
  if grep -q abs calc.py; then
    opine "$(finding abs "$1")"
  else
    opine "" "\"cleared\": [$(sed -n 's/^finding \([0-9a-f]*\) at .*/"\1"/p' <<<"$brief" | paste -sd,)]"
  fi
}

# The five acts, choosing proposal $1.
rule() {
  local all
  all=$(sed -n 's/^## Proposal //p' <<<"$brief")
  each() { sed "s/.*/{\"proposal\": \"&\", $1}/" | paste -sd,; }
  say "{\"steelman\": [$(each '"case": "It is small."' <<<"$all")],
        \"critique\": [$(each '"quote": "calc.py", "point": "It has no comment."' <<<"$all")],
        \"compare\": [{\"criterion\": \"size\", \"best\": \"$1\", \"reason\": \"It is shortest.\"}],
        \"synthesis\": {\"chosen\": \"$1\", \"decision\": \"Take it.\", \"rationale\": \"It is clearest.\"},
        \"rejected\": [$(grep -v "$1" <<<"$all" | each '"reason": "It is less clear."')]}"
}
