docker podman:
  syntax: exact
  options: |
    --config <word>, -c --context <text>, -H --host <word>, -l --log-level <text> harmless, -D --debug harmless
    --tls, --tlsverify, --tlscacert <key>, --tlscert <key>, --tlskey <key>, -v --version
  commands:
    attach: {same_as: docker container attach}
    commit: {same_as: docker container commit}
    cp: {same_as: docker container cp}
    create: {same_as: docker container create}
    diff: {same_as: docker container diff}
    exec: {same_as: docker container exec}
    export: {same_as: docker container export}
    kill: {same_as: docker container kill}
    logs: {same_as: docker container logs}
    pause: {same_as: docker container pause}
    port: {same_as: docker container port}
    ps: {same_as: docker container ls}
    rename: {same_as: docker container rename}
    restart: {same_as: docker container restart}
    rm: {same_as: docker container rm}
    run: {same_as: docker container run}
    start: {same_as: docker container start}
    stats: {same_as: docker container stats}
    stop: {same_as: docker container stop}
    top: {same_as: docker container top}
    unpause: {same_as: docker container unpause}
    update: {same_as: docker container update}
    wait: {same_as: docker container wait}
    build: {same_as: docker image build}
    history: {same_as: docker image history}
    images: {same_as: docker image ls}
    import: {same_as: docker image import}
    load: {same_as: docker image load}
    pull: {same_as: docker image pull}
    push: {same_as: docker image push}
    rmi: {same_as: docker image rm}
    save: {same_as: docker image save}
    tag: {same_as: docker image tag}
    events: {same_as: docker system events}
    info: {same_as: docker system info}
    inspect: &names {operands: text...}
    login: {operands: text, options: "-u --username <text>, -p --password <text>, --password-stdin"}
    container:
      commands:
        run:
          options_first: true
          operands: text argv
          options: -d --detach, --detach-keys <text>, --sig-proxy
          global: &container |
            --entrypoint <word> runs, --health-cmd <script> runs, -v --volume <word>, --mount <word>, --device <word>
            --volumes-from <text>, --tmpfs <text>, -e --env <read>, --env-file <read>
            --label-file <read>, --cidfile <write>
            --name <text>, -l --label <text>, -h --hostname <text>, -u --user <text>, -w --workdir <dir>, -a --attach <text>
            --network --net <text>, --network-alias <text>, -p --publish <text>, --expose <text>, --add-host <text>
            --dns <text>, --ip <text>, --link <text>, --pid <text>, --ipc <text>, --uts <text>, --userns <text>
            --cgroupns <text>, --cap-add <text>, --cap-drop <text>, --security-opt <read>, --group-add <text>
            --sysctl <text>, --ulimit <text>, -m --memory <text>, --memory-swap <text>, --shm-size <text>, --cpus <text>
            -c --cpu-shares <text>, --cpuset-cpus <text>, --pids-limit <text>, --gpus <text>, --runtime <text>
            --platform <text>, --pull <text>, --restart <text>, --log-driver <text>, --log-opt <text>
            --stop-signal <text>, --stop-timeout <text>, --health-interval <text>, --health-retries <text>
            --health-timeout <text>, -i --interactive, -t --tty, --rm, --init, --privileged, --read-only
            -P --publish-all, -q --quiet, --no-healthcheck
        create: {options_first: true, operands: text argv, global: *container}
        exec:
          options_first: true
          operands: text argv
          options: |
            -d --detach, --detach-keys <text>, -e --env <read>, --env-file <read>, -i --interactive, -t --tty, --privileged
            -u --user <text>, -w --workdir <dir>
        ls ps list:
          options: -a --all, -f --filter <text>, --format <text>, -n --last <text>, -l --latest, -q --quiet, -s --size
        rm remove: {operands: text..., options: "-f --force, -v --volumes"}
        prune: {options: "-f --force, --filter <text>"}
        kill: {operands: text..., options: -s --signal <text>}
        stop: {operands: text..., options: -t --timeout --time <text>}
        restart: {operands: text..., options: -t --timeout --time <text>}
        logs: {operands: text..., options: "-f --follow, -t --timestamps, --tail <text>, --since <text>, --until <text>"}
        cp: {operands: read destination, options: "-a --archive, -L --follow-link, -q --quiet"}
        export: {operands: text, options: -o --output <write>}
        attach: *names
        commit: *names
        diff: *names
        inspect: *names
        pause: *names
        port: *names
        rename: *names
        start: *names
        stats: *names
        top: *names
        unpause: *names
        update: {}
        wait: *names
    image:
      commands:
        build:
          operands: read
          options: |
            -t --tag <text>, -f --file <read>, --build-arg <text>, --target <text>, --platform <text>, --label <text>
            --network <text>, --secret <read>, --ssh <key>, -o --output <write>, --iidfile <write>, --progress <text>
            --no-cache, --push, --load, -q --quiet
        ls list: {operands: text, options: "-a --all, -f --filter <text>, --format <text>, -q --quiet"}
        rm remove: {operands: text..., options: "-f --force, --no-prune"}
        prune: {options: "-a --all, -f --force, --filter <text>"}
        pull: {operands: text, options: "-a --all-tags, --platform <text>, -q --quiet"}
        push: {operands: text..., options: "-a --all-tags, -q --quiet"}
        save: {operands: text..., options: -o --output <write>}
        load: {options: "-i --input <read>, -q --quiet"}
        import: {operands: read text}
        history: *names
        inspect: *names
        tag: *names
    buildx builder:
      options: --builder <text>
      commands:
        build b: {same_as: docker image build}
        prune: {options: "-a --all, -f --force, --filter <text>"}
    volume:
      commands:
        rm remove: {operands: text..., options: -f --force}
        prune: {options: "-a --all, -f --force, --filter <text>"}
        ls list: {}
        create: {}
        inspect: *names
    network:
      commands:
        rm remove: {operands: text..., options: -f --force}
        prune: {options: "-f --force, --filter <text>"}
        ls list: {}
        inspect: *names
    system:
      commands:
        prune: {options: "-a --all, -f --force, --filter <text>, --volumes"}
        df: {}
        events: {}
        info: {}
    service:
      commands: {rm remove: *names, ls list: {}}
    stack:
      commands: {rm remove down: *names, ls list: {}, deploy up: {}}
    secret:
      commands: {rm remove: *names, ls list: {}, create: {operands: text read}}
    context:
      commands: {rm remove: *names, ls list: {}, use: *names}
    compose:
      global: --dry-run
      options: |
        -f --file <read>, -p --project-name <text>, --project-directory <dir>, --env-file <read>, --profile <text>
        --ansi <text> harmless, --progress <text> harmless, --parallel <text> harmless, --compatibility, --all-resources
      commands:
        up:
          operands: text...
          options: |
            -d --detach, --build, --no-build, --no-deps, --force-recreate, -V --renew-anon-volumes, --remove-orphans, --wait
            --pull <text>, --scale <text>, -t --timeout <text>, --exit-code-from <text>, --abort-on-container-exit
        down: {operands: text..., options: "-v --volumes, --rmi <text>, --remove-orphans, -t --timeout <text>"}
        rm: {operands: text..., options: "-f --force, -s --stop, -v --volumes"}
        run:
          options_first: true
          operands: text argv
          options: |
            --entrypoint <script> runs, -e --env <read>, -l --label <text>, --name <text>, -p --publish <text>
            -u --user <text>, -v --volume <word>, -w --workdir <dir>, --cap-add <text>, --cap-drop <text>, --pull <text>
            --build, -d --detach, -i --interactive, -t --tty, -T --no-tty --no-TTY, --no-deps, --rm, --remove-orphans
            -P --service-ports, -q --quiet
        exec:
          options_first: true
          operands: text argv
          options: |
            -d --detach, -e --env <read>, --index <text>, -i --interactive, -t --tty, -T --no-tty --no-TTY, --privileged
            -u --user <text>, -w --workdir <dir>
        cp: {operands: read destination}
        logs: {operands: text..., options: "-f --follow, -t --timestamps, -n --tail <text>, --since <text>"}
        config convert: {}

docker-compose podman-compose: {same_as: docker compose}
