# Text helpers for a static site.

slug() {
  printf '%s' "$1" | tr ' ' '-'
}

plural() {
  echo "$1 $2s"
}

price() {
  echo "$(($1 / 100)).$(($1 % 100 / 10))"
}
