# Settings for bin/storm, read unless STORM_CONF_DIR names another folder. The defaults reach a local `bora up`.

# Storm's DRPC client has no default for this.
drpc.servers: [localhost]
