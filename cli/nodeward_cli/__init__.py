"""The `nodeward` command. Each part imports only from those below it.

main        the table of commands, and the exit statuses
commands    one module or folder for each command, named as it is typed
completion  shell completion
sandbox     a throwaway control plane with simulated hosts
forecast    what happens next, and to which pods
cluster     reading and changing a cluster
files       YAML as kubectl reads it, and schema checks
scheduling  a model of the scheduler
terminal    options, output, progress and logs
"""
