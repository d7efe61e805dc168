# Settings for bin/storm, read unless STORM_CONF_DIR names another folder. The defaults reach a local `bora up`.
