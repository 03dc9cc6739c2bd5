# shellcheck shell=sh disable=SC2016,SC2034,SC2154
stamp=''

# marked HOLDER PAUSE HEAD: where the next changes are written down. An empty HOLDER is nowhere.
marked() { holder=$1 pause=$2 head=$3; }

# note STALE FACTS: puts facts in the mark, in the place of those that begin with STALE.
# A change is marked before it is made, so that whatever has been done can be lifted.
note() {
  facts=$2 start='{"object":'$reference',"made":'
  if [ -n "$made" ]; then facts=$facts$nl$start$made'}'; fi
  while IFS= read -r line; do
    if has "$line" "$start"; then facts=$facts$nl$line; fi
  done <<END
$others
END
  if has "$mine" '{"since":'; then
    rest "$mine" '{"since":'
    text=$head$nl'{"since":'$rest
  else
    if [ -z "$stamp" ]; then
      by=$("$holder" whoami -o go-template \
        --template='{{printf "%+q" .status.userInfo.username}}' 2>/dev/null) || by='""'
      stamp='{"since":"'$(date -u +%Y-%m-%dT%H:%M:%SZ)'","by":'$by'}'
    fi
    text=$head$nl$stamp
  fi
  while IFS= read -r line; do
    has "$line" '{"object":' || continue
    if has "$text$nl" "$line$nl"; then continue; fi
    if ! has "$line" "$1" || has "$facts$nl" "$line$nl"; then text=$text$nl$line; fi
  done <<END
$mine
$facts
END
  if [ "$text" != "$mine" ]; then
    "$holder" annotate --overwrite --field-manager=forensics "$pause=$text" >/dev/null ||
      fail "Cannot mark the change to $field of $name, so it was not made."
  fi
}

# add_entry ENTRY UNDO
add_entry() {
  while :; do
    look || fail "$name is not there."
    read_marks
    how=add
    if has "$seen" "entry $1 " && ! has "$mine$others" "$place,\"add\":$1,"; then how=had; fi
    note "$place,\"had\":$1," "$place,\"$how\":$1,$2}"
    if has "$seen" "entry $1 "; then return; fi
    if [ "$gap" = 0 ]; then
      operation='{"op":"add","path":"'$at'/-","value":'$1'}'
    else
      assignment "[$1]"
    fi
    if send; then break; fi
  done
  changed="$field of $name"
  say "$name: added $1 to $field"
}

# set_field VALUE UNDO
set_field() {
  while :; do
    look || fail "$name is not there."
    if [ -n "$holder" ]; then
      read_marks
      was=$now
      # Where a marked pause has set the value, what that one replaced is what counts.
      if has "$mine$others" "$place,\"set\":$now,"; then
        rest "$mine$others" "$place,\"was\":"
        was=${rest%\}}
      fi
      note "$place," "$place,\"set\":$1,$2}$nl$place,\"was\":$was}"
    fi
    if [ "$now" = "$1" ]; then return; fi
    assignment "$1"
    if send "$1"; then break; fi
    if can_wait; then return; fi
  done
  changed="$field of $name"
  say "$name: $field was $now, and is $1"
}

# set_as_stored VALUE UNDO: for a value that the API server may fill in, even once it is
# removed, or write its own way.
set_as_stored() {
  look || fail "$name is not there."
  if [ "$now/$1" = null/null ]; then
    set_field null "$2"
    return
  fi
  assignment "$1"
  answer=$("$object" patch --dry-run=server --type=json -p "[$guards$operation]" \
    -o go-template --template="$json$walk$report") || fail "Cannot change $field of $name."
  rest "$answer" 'now '
  case $rest/$1 in
    null/null | null/false | null/0 | 'null/""' | 'null/{}' | 'null/[]') ;;
    null/*) fail "The API server drops $field of $name." ;;
  esac
  set_field "$rest" "$2"
}

# A controller may act once more on what it had cached, so the steps run until none has work left.
until_it_stays() {
  for seconds in 2 4 6 0; do
    changed=''
    "$1"
    if [ -z "$changed" ]; then return; fi
    sleep "$seconds"
  done
  fail "Something keeps changing $changed. Ask \`forensics why\` about it."
}
