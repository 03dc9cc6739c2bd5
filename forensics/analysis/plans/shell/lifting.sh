# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# expect HOLDER PAUSE FACTS: whether the mark is there, and still says what this script relies on.
expect() {
  holder=$1 pause=$2
  read_marks
  [ -n "$mine" ] || return 1
  "$holder" describe
  [ "${mine#*"$nl"*"$nl"}" = "$3" ] ||
    fail "The mark $pause on $name has changed since this script was made. Make a new one."
}

# noted HOLDER PAUSE: whose marks say if the next change is still needed. An empty HOLDER is none.
noted() {
  holder=$1 pause=$2 others=''
  if [ -n "$holder" ]; then read_marks; fi
}

unmark() {
  "$1" annotate --field-manager=forensics "$2-" >/dev/null || fail "Cannot remove the mark $2."
}

is_there() {
  look && return
  say "$name is gone"
  return 1
}

keep() {
  kept=yes
  [ -n "$again" ] || say "$name: another pause still needs $1"
}

# outermost FIELD VALUE...: finds the first map or list that was made for the change, and that
# holds nothing else. Each FIELD has a VALUE, and the last FIELD is the change's own.
outermost() {
  while [ $# -gt 1 ]; do
    "$1"
    if look && [ "$now" = "$2" ]; then
      assignment null
      return 0
    fi
    shift 2
  done
  "$1"
  return 1
}

# take_entry ENTRY FIELD VALUE...
take_entry() {
  entry=$1 list=$field
  shift
  if has "$others" "$place,\"add\":$entry,"; then
    keep "$entry in $list"
    return
  fi
  while :; do
    if ! outermost "$@"; then
      is_there || return 0
      has "$seen" "entry $entry " || return 0
      rest "$seen" "entry $entry "
      operation='{"op":"remove","path":"'$at/$rest'"}'
      # Another script may just have taken the last of the other entries.
      if [ "$now" = "[$entry]" ] && [ $# -gt 1 ]; then outermost "$@" || continue; fi
    fi
    if send; then break; fi
  done
  say "$name: removed $entry from $list"
}

# restore VALUE WAS INSTEAD FIELD VALUE...: INSTEAD is the value that another pause wants, if any.
restore() {
  value=$1 was=$2 own=$field
  if has "$others" "$place,\"set\":"; then
    if has "$others" "$place,\"set\":$value," || ! has "$others" "$place,\"set\":$3," ||
      ! look || [ "$now" != "$value" ]; then
      keep "$own"
      return
    fi
    was=$3
  fi
  shift 3
  while :; do
    if [ "$was" = null ] && outermost "$@"; then
      if send; then break; fi
      if can_wait; then return; fi
      continue
    fi
    is_there || return 0
    if [ "$now" = "$was" ]; then return; fi
    if [ "$now" != "$value" ]; then
      warn "$own of $name has been changed since, to $now. It is not set back to $was."
      return
    fi
    assignment "$was"
    if send "$was"; then break; fi
    if can_wait; then return; fi
  done
  say "$name: $own was $value, and is $was"
}

# lift CHANGES UNMARK: the marks go last. Whatever was kept for another pause is then looked at
# again, in case a script is lifting that one at the same time.
lift() {
  kept='' again=''
  "$1"
  "$2"
  if [ -n "$kept" ]; then
    again=yes
    "$1"
  fi
}
