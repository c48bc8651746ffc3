//! Installs the plugin that puts dsh-revive inside DSH.
