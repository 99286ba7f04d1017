//! The harness for fleet tests: a real Temporal server, a bare repository, and workers in clones.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::harness::{CommandOutput, RunningProcess, TestProject, eventually};

/// A test project with a remote named `origin`, and the Temporal server that its fleet uses.
pub struct TestFleet {
    pub server: Option<RunningProcess>,
    pub address: String,
    pub project: TestProject,
}

fn temporal_path() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path)
        .map(|folder| folder.join("temporal"))
        .find(|program| program.exists());
    found.expect("`temporal` is on PATH")
}

/// Returns a free address. Its port is below those that the system hands out, since a server takes
/// several of those before it binds its own.
fn free_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        20_000 + (std::process::id() % 100 * 100 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 10_000
    };
    let addresses = std::iter::repeat_with(|| format!("127.0.0.1:{}", next()));
    addresses
        .take(100)
        .find(|address| TcpListener::bind(address).is_ok())
        .expect("a port is free")
}

impl TestFleet {
    /// Gives the project a remote, and an address at which nothing listens yet.
    pub fn without_server(mut project: TestProject) -> Self {
        project.sh("git clone -q --bare . $OUT/origin.git; git remote add origin $OUT/origin.git");
        project
            .env
            .push(("LOOPCRAFT_FLEET_LEASE".into(), "5s".into()));
        Self {
            server: None,
            address: free_address(),
            project,
        }
    }

    /// Gives the project a remote, and starts a server.
    pub fn new(project: TestProject) -> Self {
        let mut fleet = Self::without_server(project);
        fleet.start_server();
        fleet
    }

    pub fn start_server(&mut self) {
        let mut command = self.project.program(temporal_path());
        command.args([
            "server",
            "start-dev",
            "--headless",
            "--ip",
            "127.0.0.1",
            "--namespace",
            "night",
            "--port",
        ]);
        command
            .arg(self.address.rsplit(':').next().unwrap())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        self.server = Some(RunningProcess(Some(command.spawn().unwrap())));
        eventually("the server", || {
            self.temporal_cli(&["workflow", "list"]).code == Some(0)
        });
    }

    /// Runs Temporal's own CLI against the server.
    pub fn temporal_cli(&self, arguments: &[&str]) -> CommandOutput {
        self.project
            .program(temporal_path())
            .args(arguments)
            .args(["--address", &self.address])
            .output()
            .unwrap()
            .into()
    }

    /// Starts a fleet worker in its own clone, and waits until it is ready. Its steps see its name
    /// as `$MACHINE`, and it prints to `$OUT/NAME.log`.
    pub fn worker(&self, name: &str, slots: usize) -> RunningProcess {
        let project = &self.project;
        project.sh(&format!(
            "test -d $OUT/{name} || git clone -q --no-local $OUT/origin.git $OUT/{name}"
        ));
        let log = std::fs::File::create(project.out(&format!("{name}.log"))).unwrap();
        let mut command = project.command(&[
            "worker",
            "--temporal",
            &self.address,
            "--slots",
            &slots.to_string(),
        ]);
        command
            .current_dir(project.out(name))
            .env("MACHINE", name)
            .stderr(log);
        let worker = RunningProcess(Some(
            command
                .env("XDG_STATE_HOME", project.out(&format!("{name}.state")))
                .spawn()
                .unwrap(),
        ));
        self.wait_for_log(name, "on the task queue");
        worker
    }

    #[track_caller]
    pub fn wait_for_log(&self, worker: &str, text: &str) {
        eventually(text, || {
            self.project
                .read(self.project.out(&format!("{worker}.log")))
                .contains(text)
        });
    }

    /// Makes the remote run `script` before each push that deletes a ref, and refuse the push if
    /// the script fails.
    pub fn on_deletion(&self, script: &str) {
        let hook = format!("grep -q ' 00* refs/' || exit 0; {script}");
        self.project
            .write_executable(&self.project.out("origin.git/hooks/pre-receive"), &hook);
    }

    pub fn refs_on_the_remote(&self) -> String {
        self.project
            .sh("git -C $OUT/origin.git for-each-ref --format='%(refname)' refs/loopcraft/")
    }

    /// Returns the lines of a file in `$OUT`, or none if the file does not exist.
    pub fn lines(&self, name: &str) -> Vec<String> {
        std::fs::read_to_string(self.project.out(name))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Writes a workflow that calls `item` for each entry of `each`, and returns the arguments that
    /// run it on the fleet.
    pub fn run_arguments(&self, item: &str, each: &str) -> Vec<String> {
        self.project.write(self.project.out("item.yaml"), item);
        let flow = self.project.write_workflow(&format!(
            "outputs: {{items: '{{{{ states.all.data.items }}}}'}}\n\
             states: [{{name: all, call: ./item.yaml, each: [{each}], parallel: 4}}]"
        ));
        ["run", &flow, "--json", "--temporal", &self.address]
            .map(str::to_owned)
            .into()
    }
}

pub fn as_strs(arguments: &[String]) -> Vec<&str> {
    arguments.iter().map(String::as_str).collect()
}
