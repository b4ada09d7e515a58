#!/bin/sh
# [env|green|purple] [FLAGS]. AgentBeats passes flags alone, so COMITY_SERVER may name the server.
set -eu
server=${COMITY_SERVER:-env}
case ${1:-} in
    env | green | purple)
        server=$1
        shift
        ;;
    *)
        # AgentBeats gives its agents no token, and keeps them on a network of their own.
        [ "$server" = env ] || set -- --open "$@"
        ;;
esac
# A container's loopback cannot be reached from outside. A later --host overrides this one.
exec comity serve "$server" --host 0.0.0.0 "$@"
