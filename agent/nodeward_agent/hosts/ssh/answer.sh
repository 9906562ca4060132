# Answers a probe's questions on a remote host. It is fed to `sh`, and leaves nothing behind.
# ROOT is the host root, or empty. Every answer ends with MARK and a word for how it went.
# Builtins are used wherever they can be: a probe asks hundreds of questions.

PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

begin() {
    if cd -P "${1:-/}" 2>/dev/null; then
        ROOT=${PWD%/}
        export NODEWARD_HOST_ROOT="$PWD"
        finish begun
        printf %s "$ROOT"
        finish ok
    else
        finish begun
        finish absent
    fi
}

finish() { printf '%s%s\n' "$MARK" "$1"; }

# Sets $real to $1 with every link followed inside ROOT. On failure, $real is where it stopped.
follow() {
    real='' rest=$1/ links=0
    while [ -n "$rest" ]; do
        part=${rest%%/*} rest=${rest#*/}
        case $part in
            '' | .) continue ;;
            ..) real=${real%/*}; continue ;;
        esac
        if [ ! -L "$ROOT$real/$part" ]; then
            [ -e "$ROOT$real/$part" ] || return 1
            real=$real/$part
        elif cd -P "$ROOT$real/$part" 2>/dev/null && [ "${PWD#"$ROOT"/}" != "$PWD" ]; then
            real=${PWD#"$ROOT"}
        else
            [ $((links += 1)) -le 40 ] || return 1
            target=$(readlink "$ROOT$real/$part") || return 1
            case $target in /*) real='' ;; esac
            rest=$target/$rest
        fi
    done
}

resolve() {
    if follow "$1"; then printf %s "${real:-/}"; finish ok; else finish absent; fi
}

names() {
    if follow "$1"; then
        for entry in "$ROOT$real"/* "$ROOT$real"/.[!.]* "$ROOT$real"/..?*; do
            if [ -L "$entry" ] || [ -e "$entry" ]; then printf %s/ "${entry##*/}"; fi
        done
    fi
    finish ok
}

# PATH LIMIT
content() {
    if follow "$1"; then
        if [ ! -f "$ROOT$real" ]; then finish special
        elif [ ! -r "$ROOT$real" ]; then finish forbidden
        elif head -c "$2" "$ROOT$real" 2>/dev/null; then finish ok
        else finish failed
        fi
    elif [ -d "$ROOT$real/" ] && [ ! -x "$ROOT$real/" ]; then finish forbidden
    elif follow "${1%/*}" && [ -L "$ROOT$real/${1##*/}" ]; then
        readlink "$ROOT$real/${1##*/}"
        finish dangling
    else finish absent
    fi
}

# NAME...
processes() {
    for folder in "$ROOT"/proc/[0-9]*; do
        name=''
        { read -r name <"$folder/comm"; } 2>/dev/null
        for wanted; do
            [ "$name" != "$wanted" ] || printf '%s %s\n' "${folder##*/}" "$name"
        done
    done
    finish ok
}

# SECONDS LIMIT COMMAND...: its output, then SPLIT, its errors and its status. The command is
# detached and its reader has the deadline too, since one stuck in a driver outlives any signal.
run() {
    seconds=$1 limit=$2
    shift 2
    cd /
    ( {
        errors=$({ timeout -k 1 "$seconds" "$@" 2>&1 >&3 3>&-; echo " $?"; } | tail -c 2048)
        printf %s%s "$SPLIT" "$errors"
    } 3>&1 2>/dev/null & ) | timeout $((seconds + 2)) head -c "$limit"
    finish ok
}
