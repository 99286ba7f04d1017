//! Where a project keeps loopcraft's files, relative to the project's root.

pub const CONFIG_FILE: &str = ".loop/config.json";
pub const RUBRICS_FOLDER: &str = ".loop/rubrics";
pub const WORKFLOWS_FOLDER: &str = ".loop/workflows";
pub const VAULT_FOLDER: &str = ".loop/memory";
