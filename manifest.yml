# `cf push` deploys this, and `smelt up` runs it on one machine. See docs/deploying.md.
# A push replaces any app of the same name in the space, so the two with common names have a prefix.
#
# Each command makes Node the root process, so that it hears SIGTERM, and gives its heap half the instance's memory.
# --always-sparkplug skips the interpreter, which a small job would never get out of.
# --no-memory-reducer keeps compiled code through a quiet spell, after which the next jobs would take twice as long.
# --heap-growing-percent spares a worker most full collections, since V8 counts its large buffers against its small heap.
#   Turning incremental marking off would too, but garbage then fills the instance.
# --retain-maps-for-n-gc keeps the code that was compiled for one kind of task through the collections of others.
# MALLOC_ARENA_MAX stops malloc from sizing its arenas by the host's CPUs, which keeps freed memory resident.
# The two thresholds make it give a task's memory back at once, or the next task would be blamed for it.
applications:
  - name: smelt-web
    path: dist/apps/web
    instances: 2
    memory: 256M
    buildpacks: [nodejs_buildpack]
    command: exec node --max-old-space-size=$(expr ${MEMORY_LIMIT%[mM]} / 2) --max-semi-space-size=4 --always-sparkplug --no-memory-reducer main.js
    random-route: true
    health-check-type: http
    health-check-http-endpoint: /healthz
    health-check-invocation-timeout: 10
    services: [smelt-db]
    env:
      MALLOC_ARENA_MAX: "2"

  - name: mapper
    path: dist/apps/mapper
    instances: 4
    memory: 256M
    buildpacks: [nodejs_buildpack]
    command: exec node --max-old-space-size=$(expr ${MEMORY_LIMIT%[mM]} / 2) --max-semi-space-size=4 --always-sparkplug --no-memory-reducer --heap-growing-percent=300 --retain-maps-for-n-gc=100 main.js
    no-route: true
    health-check-type: process
    services: [smelt-db]
    env:
      MALLOC_ARENA_MAX: "2"
      MALLOC_MMAP_THRESHOLD_: "1048576"
      MALLOC_TRIM_THRESHOLD_: "4194304"

  - name: reducer
    path: dist/apps/reducer
    instances: 1
    memory: 256M
    buildpacks: [nodejs_buildpack]
    command: exec node --max-old-space-size=$(expr ${MEMORY_LIMIT%[mM]} / 2) --max-semi-space-size=4 --always-sparkplug --no-memory-reducer --heap-growing-percent=300 --retain-maps-for-n-gc=100 main.js
    no-route: true
    health-check-type: process
    services: [smelt-db]
    env:
      MALLOC_ARENA_MAX: "2"
      MALLOC_MMAP_THRESHOLD_: "1048576"
      MALLOC_TRIM_THRESHOLD_: "4194304"

  - name: smelt-notifier
    path: dist/apps/notifier
    instances: 1
    memory: 256M
    buildpacks: [nodejs_buildpack]
    command: exec node --max-old-space-size=$(expr ${MEMORY_LIMIT%[mM]} / 2) --max-semi-space-size=4 --always-sparkplug --no-memory-reducer main.js
    random-route: true
    health-check-type: http
    health-check-http-endpoint: /healthz
    health-check-invocation-timeout: 10
    services: [smelt-db]
    env:
      MALLOC_ARENA_MAX: "2"
