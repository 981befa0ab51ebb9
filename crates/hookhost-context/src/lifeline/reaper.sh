# Each line of the input lists the process groups to end, as `number:start time of the leader`.
# The input closes when the host is gone.
trap '' HUP INT TERM
listed=
while read -r line; do listed=$line; done

# The list can be old, as when the host was suspended, and a number on it a stranger's by now.
groups=
for entry in $listed; do
  group=${entry%:*}
  if read -r line <"/proc/$group/stat"; then
    set -- ${line##*) }
    [ "${20}" = "${entry#*:}" ] || continue
  fi
  groups="${groups:+$groups }$group"
done
[ -n "$groups" ] || exit 0

# A descendant may have moved to another group, as `timeout` does. Linux shows those. One that has
# started a session of its own means to stay.
family=' '
grew=1
while [ -n "$grew" ]; do
  grew=
  for stat in /proc/[0-9]*/stat; do
    read -r line <"$stat" || continue
    set -- "${line%% *}" ${line##*) }
    pid=$1 parent=$3 group=$4 session=$5
    case $family in *" $pid:"*) continue ;; esac
    case " $groups " in
      *" $group "* | *" $session "*) ;;
      *) case $family in *" $parent:$session:"*) ;; *) continue ;; esac ;;
    esac
    family="$family$pid:$session:$group "
    grew=1
  done
done

for group in $groups $family; do kill -s KILL -- "-${group##*:}"; done
