#!/bin/bash
# What slurm-lab and k8s-lab share: a cluster in namespaces of its own, under a child of the caller's cgroups.

: "${NAME:?is the lab, as slurm-lab}" "${SELF:?is its script}" "${LAB_PATH:?is the PATH within it}"
: "${LAB:?is its folder}" "${FOLDER_VARIABLE:?is the variable that names that folder}"
: "${BOOT_ENVIRONMENT:?is an array of what else its boot inherits}"
CGROUP=$NAME-$(cksum <<<"$LAB" | cut -d' ' -f1)

die() { echo "$NAME: $*" >&2; exit 1; }

# Prints the comment at the head of the lab's script.
usage() { sed -n '2,/^set /s/^# \?//p' "$SELF" >&2; exit 2; }

# await SECONDS CMD...: retry CMD until it succeeds.
await() {
  local output deadline=$((SECONDS + $1)); shift
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || die "timed out waiting for '$*': $output"
    sleep 0.1
  done
}

# One line for each mounted hierarchy: TYPE MOUNTPOINT CONTROLLERS OUR_CGROUP.
hierarchies() {
  local controllers path type mount
  while IFS=: read -r _ controllers path; do
    type=cgroup; [[ $controllers ]] || type=cgroup2
    mount=$(findmnt -fnt $type -O "${controllers:-rw}" -o TARGET) || continue
    echo "$type $mount ${controllers:-rw} ${path%/}"
  done </proc/self/cgroup
}

# Move this shell into the cluster's cgroups: only ever one level down.
join_cgroups() {
  local mount path
  while read -r _ mount _ path; do
    [[ ! -d $mount$path/$CGROUP ]] || echo 0 >"$mount$path/$CGROUP/cgroup.procs"
  done <<<"$(hierarchies)"
}

# Print the pid of the cluster's init. The cgroup check rules out a reused pid.
init_pid() {
  local pid
  pid=$(cat "$LAB/init.pid" 2>/dev/null) && grep -qsE "/$CGROUP(/|$)" "/proc/$pid/cgroup" && echo "$pid"
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
  dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null | (($(grep -cx installed) == $#)) && return
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "$@"
}

namespaces_possible() {
  [[ -d /sys/fs/cgroup/memory ]] || die "needs the cgroup v1 memory controller"
  [[ -w /sys/fs/cgroup/memory ]] || die "needs to make cgroups, and they are read-only"
  unshare --cgroup --mount --net --uts --ipc --pid --fork true || die "needs to make namespaces"
}

# The first step of a boot. Anywhere but under the cluster's init, it would unmount the machine's /sys.
remount_cgroups() {
  local mounts type mount controllers i
  [[ $PPID == 1 && $(ps -o comm= 1) == tini ]] || die "_boot is internal"
  # Mounted again in a cgroup namespace, each hierarchy starts at our child.
  mounts=$(hierarchies)
  umount --lazy /sys
  mount -t sysfs sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while read -r type mount controllers _; do
    mkdir "$mount"
    mount -t "$type" -o "$controllers" cgroup "$mount"
    [[ $controllers != *,* ]] || for i in ${controllers//,/ }; do ln -s "$mount" "/sys/fs/cgroup/$i"; done
  done <<<"$mounts"
}

# Runs `$SELF _boot ARGS...` under the init of new namespaces, and waits until that makes $LAB/ready.
start_cluster() {
  local mount path dir pid
  [[ ! -e $LAB ]] || die "$LAB exists: run '$NAME down', or set $FOLDER_VARIABLE"
  umask 022
  mkdir -p "$LAB"
  : >"$LAB/cgroups"
  trap 'tail -n 8 "$LAB"/boot.log "$LAB"/log/*.log >&2 || true; down' EXIT

  while read -r _ mount _ path; do
    dir=$mount$path/$CGROUP
    mkdir "$dir"
    echo "$dir" >>"$LAB/cgroups"
    if [[ -f $dir/cpuset.cpus ]]; then # a new cpuset is empty
      cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
      cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
    fi
  done <<<"$(hierarchies)"

  (
    join_cgroups
    cd /
    exec env -i PATH="$LAB_PATH" "$FOLDER_VARIABLE=$LAB" "${BOOT_ENVIRONMENT[@]}" setsid \
      unshare --cgroup --mount --net --uts --ipc --pid --fork --mount-proc --kill-child \
      tini -- bash "$SELF" _boot "$@"
  ) </dev/null &>"$LAB/boot.log" &
  pid=$!
  await 5 sh -c "grep -qa ^unshare /proc/$pid/cmdline && pgrep -P $pid >'$LAB/init.pid'"
  await 120 test -e "$LAB/ready" -o ! -d /proc/$pid
  [[ -e $LAB/ready ]] || die "the cluster failed to start"
  trap - EXIT
  echo "$NAME: up in $SECONDS s, in $LAB"
}

down() {
  local pid dir
  [[ -e $LAB ]] || return 0
  [[ -f $LAB/cgroups ]] || die "$LAB was not made by $NAME"
  # When a PID namespace's init dies, the kernel ends all else in it.
  if pid=$(init_pid); then kill -KILL "$pid"; fi
  while read -r dir; do
    [[ -d $dir && $dir == */$CGROUP ]] || continue
    # A frozen process cannot die.
    find "$dir" -name freezer.state -exec sh -c 'echo THAWED >"$0"' {} \;
  done <"$LAB/cgroups"
  while read -r dir; do
    [[ -d $dir && $dir == */$CGROUP ]] || continue
    await 30 find "$dir" -depth -type d -delete
  done <"$LAB/cgroups"
  rm -rf --one-file-system "$LAB"
}
