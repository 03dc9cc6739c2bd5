# shellcheck shell=sh disable=SC2016,SC2034,SC2154
set -eu
nl='
'
refused='' refusals=0 may_wait=''

say() { printf '%s\n' "$1"; }
warn() { printf 'warning: %s\n' "$1" >&2; }
fail() {
  printf 'error: %s\n%s\n' "$1" "$advice" >&2
  exit 1
}

# has TEXT START: whether a line of TEXT begins so.
has() {
  case $nl$1 in *"$nl$2"*) return 0 ;; esac
  return 1
}

# rest TEXT START: the rest of the first such line.
rest() {
  rest=$nl$1
  rest=${rest#*"$nl$2"}
  rest=${rest%%"$nl"*}
}

json='{{define "json"}}{{$type := printf "%T" .}}{{$comma := ""}}
{{- if eq $type "string"}}{{printf "%+q" .}}
{{- else if eq $type "map[string]interface {}"}}{{"{"}}{{range $k, $e := .}}
  {{- $comma}}{{printf "%+q" $k}}:{{template "json" $e}}{{$comma = ","}}{{end}}{{"}"}}
{{- else if eq $type "[]interface {}"}}[{{range .}}
  {{- $comma}}{{template "json" .}}{{$comma = ","}}{{end}}]
{{- else if eq $type "<nil>"}}null{{else}}{{.}}{{end}}{{end}}'

# A field is `path`, then one `key` or `item` for each step down to it. Their last three
# arguments are for when that step is missing: its path, and the JSON around the field's value.
path() {
  field=$1 quoted=$2 steps=0 gaps=''
  walk='{{$v := .}}{{$at := ""}}{{$guards := ""}}{{$gap := 0}}'
}
key() { descend "eq (print \$k) $1" "$2" "$2" '' "$3" "$4" "$5"; }
item() { descend "$1" '$k' '"-"' "$2" "$3" "$4" "$5"; }
descend() {
  steps=$((steps + 1))
  gaps="$gaps$steps made $5$nl$steps open $6$nl$steps close $7$nl"
  walk=$walk'{{if not $gap}}{{$in := $v}}{{$to := print '$3'}}{{$gap = '$steps'}}'
  walk=$walk'{{range $k, $e := $in}}{{if ne (printf "%T" $e) "<nil>"}}{{if and $gap ('$1')}}'
  walk=$walk'{{$v = $e}}{{$to = print '$2'}}{{$gap = 0}}{{end}}{{end}}{{end}}'
  walk=$walk'{{$at = print $at "/" $to}}'
  if [ -n "$4" ]; then
    walk=$walk'{{if not $gap}}'
    walk=$walk'{{$guards = print $guards `{"op":"test","path":"` $at '$4'}}{{end}}'
  fi
  walk=$walk'{{end}}'
}

# Reads the field: $now is its JSON, or null, and $at the pointer to it or to what is missing.
report='at {{$at}}
guards {{$guards}}
gap {{$gap}}
now {{if $gap}}null{{else}}{{template "json" $v}}
{{if eq (printf "%T" $v) "[]interface {}"}}{{range $i, $e := $v}}entry {{template "json" $e}} {{$i}}
{{end}}{{end}}{{end}}'
look() {
  seen=$("$object" get --ignore-not-found -o go-template --template="$json$walk$report") ||
    fail "Cannot read $name."
  [ -n "$seen" ] || return 1
  rest "$seen" 'at ' && at=$rest
  rest "$seen" 'guards ' && guards=$rest
  rest "$seen" 'now ' && now=$rest
  rest "$seen" 'gap ' && gap=$rest
  made='' open='' close=''
  if [ "$gap" != 0 ]; then
    rest "$gaps" "$gap made " && made=$rest
    rest "$gaps" "$gap open " && open=$rest
    rest "$gaps" "$gap close " && close=$rest
  fi
}

# The operation that gives the field a value, or removes it for null.
assignment() {
  if [ "$1" = null ]; then
    operation='{"op":"remove","path":"'$at'"}'
  elif [ "$gap" = 0 ]; then
    operation='{"op":"replace","path":"'$at'","value":'$1'}'
  else
    operation='{"op":"add","path":"'$at'","value":'$open$1$close'}'
  fi
}

# Sends $operation, which is refused if the field has changed since `look`. Then it returns 1.
send() {
  case $at in
    */-) unchanged='' ;;
    *) unchanged='{"op":"test","path":"'$at'","value":'$now'},' ;;
  esac
  if [ "$via" = scale ] && [ "${1-null}" != null ]; then
    set -- scale "--current-replicas=$now" "--replicas=$1"
  else
    set -- patch "--field-manager=$via" --type=json -p "[$guards$unchanged$operation]"
  fi
  if answer=$("$object" "$@" 2>&1); then
    refused='' refusals=0
    return 0
  fi
  refusals=$((refusals + 1))
  if [ "$seen" = "$refused" ] || [ "$refusals" -ge 20 ]; then
    fail "Cannot change $field of $name: $answer"
  fi
  refused=$seen
  return 1
}

# either_order FIRST SECOND: for a minimum and a maximum, which the API server never lets cross.
# Other pauses may have moved them, so only a refusal tells which has to go first.
either_order() {
  may_wait=yes waits=''
  "$1"
  may_wait=''
  "$2"
  if [ -n "$waits" ]; then "$1"; fi
}
can_wait() { [ -n "$may_wait" ] && waits=yes refused=''; }

# on OBJECT FIELD VIA: what the next change is made to, and under which field manager.
on() {
  object=$1 via=$3
  "$object" describe
  "$2"
  place='{"object":'$reference',"path":'$quoted
}

# Reads the marks on $holder: $mine is that of $pause, and $others are the rest.
read_marks() {
  marks=$("$holder" get --ignore-not-found -o go-template --template='
    {{- range $k, $v := .metadata.annotations}}{{if eq $k "'"$pause"'"}}{{$v}}{{end}}{{end}}
-{{range $k, $v := .metadata.annotations}}
    {{- if and (eq (printf "%.16s" $k) "forensics.pause/") (ne $k "'"$pause"'")}}
{{$v}}{{end}}{{end}}') || fail 'Cannot read the marks.'
  mine=${marks%%"$nl-"*} others=${marks#*"$nl-"}
}
