//! Where users keep their keys and logins.

use std::path::PathBuf;

use crate::util::secrets;

const IN_HOME: &str = "
    .ssh .gnupg .netrc .git-credentials .git-credential-cache .cache/git/credential .password-store
    .aws .azure .kube .oci .docker .vault-token .terraform.d/credentials.tfrc.json .1password
    .pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml .pgpass
    .cache/huggingface/token .local/share/keyrings .colima .lima .orbstack .rd/docker.sock
";

/// These are in `XDG_CONFIG_HOME` or in `~/.config`, since not every tool follows the variable.
const IN_CONFIG: &str =
    "gh hub glab-cli tea gcloud doctl op rclone sops temporalio git/credentials";

/// Each of these variables names a login, a socket or a folder of them.
const LOCATION_VARIABLES: &str = "
    SSH_AUTH_SOCK GNUPGHOME GH_CONFIG_DIR GLAB_CONFIG_DIR CLOUDSDK_CONFIG AZURE_CONFIG_DIR
    GOOGLE_APPLICATION_CREDENTIALS AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE
    KUBECONFIG DOCKER_CONFIG NETRC XDG_RUNTIME_DIR
";

/// Each of these variables leads to a program that hands out credentials or runs commands.
const HELPER_VARIABLES: &str = "
    GPG_AGENT_INFO DBUS_SESSION_BUS_ADDRESS DOCKER_HOST GIT_ASKPASS SSH_ASKPASS TMUX
";

pub(super) fn files() -> Vec<PathBuf> {
    let home = std::env::home_dir();
    let mut files = Vec::new();
    let mut config_folders = Vec::from_iter(std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from));
    if let Some(home) = &home {
        files.extend(IN_HOME.split_whitespace().map(|name| home.join(name)));
        config_folders.push(home.join(".config"));
    }
    for folder in config_folders {
        files.extend(IN_CONFIG.split_whitespace().map(|name| folder.join(name)));
    }
    if let Some(folder) = std::env::var_os("CARGO_HOME") {
        files.push(PathBuf::from(folder).join("credentials.toml"));
    }
    let locations = LOCATION_VARIABLES.split_whitespace();
    for value in locations.filter_map(std::env::var_os) {
        files.extend(std::env::split_paths(&value));
    }
    let holds_home = |path: &PathBuf| home.as_ref().is_some_and(|home| home.starts_with(path));
    files.retain(|path| path.is_absolute() && !holds_home(path) && !path.starts_with("/dev"));
    files
}

pub(super) fn variables() -> impl Iterator<Item = String> {
    let is_listed = |name: &str| {
        let mut listed = [LOCATION_VARIABLES, HELPER_VARIABLES]
            .into_iter()
            .flat_map(str::split_whitespace);
        listed.any(|other| other == name)
    };
    std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(move |name| secrets::is_secret_name(name) || is_listed(name))
}
