//! A real Temporal server, a bare repository, and workers in clones of their own.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::sandbox::{Ran, Running, Sandbox, eventually};

pub struct Rig {
    pub server: Option<Running>,
    pub address: String,
    pub sandbox: Sandbox,
}

fn temporal() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path)
        .map(|folder| folder.join("temporal"))
        .find(|program| program.exists());
    found.expect("`temporal` is on PATH")
}

/// Below the ports that the system hands out, since a server takes several of those before it binds its own.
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

impl Rig {
    /// Gives the project a remote, and an address at which nothing listens yet.
    pub fn without_server(mut sandbox: Sandbox) -> Self {
        sandbox.sh("git clone -q --bare . $OUT/origin.git; git remote add origin $OUT/origin.git");
        sandbox
            .env
            .push(("LOOPCRAFT_FLEET_LEASE".into(), "5s".into()));
        Self {
            server: None,
            address: free_address(),
            sandbox,
        }
    }

    pub fn new(sandbox: Sandbox) -> Self {
        let mut rig = Self::without_server(sandbox);
        rig.start_server();
        rig
    }

    pub fn start_server(&mut self) {
        let mut command = self.sandbox.program(temporal());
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
        self.server = Some(Running(Some(command.spawn().unwrap())));
        eventually("the server", || {
            self.ask(&["workflow", "list"]).code == Some(0)
        });
    }

    /// Temporal's own command line.
    pub fn ask(&self, arguments: &[&str]) -> Ran {
        self.sandbox
            .program(temporal())
            .args(arguments)
            .args(["--address", &self.address])
            .output()
            .unwrap()
            .into()
    }

    /// Its steps know its name as `$MACHINE`, and it prints to `$OUT/NAME.log`.
    pub fn worker(&self, name: &str, slots: usize) -> Running {
        let sandbox = &self.sandbox;
        sandbox.sh(&format!(
            "test -d $OUT/{name} || git clone -q --no-local $OUT/origin.git $OUT/{name}"
        ));
        let log = std::fs::File::create(sandbox.out(&format!("{name}.log"))).unwrap();
        let mut command = sandbox.command(&[
            "worker",
            "--temporal",
            &self.address,
            "--slots",
            &slots.to_string(),
        ]);
        command
            .current_dir(sandbox.out(name))
            .env("MACHINE", name)
            .stderr(log);
        let worker = Running(Some(
            command
                .env("XDG_STATE_HOME", sandbox.out(&format!("{name}.state")))
                .spawn()
                .unwrap(),
        ));
        self.await_log(name, "on the task queue");
        worker
    }

    #[track_caller]
    pub fn await_log(&self, worker: &str, text: &str) {
        eventually(text, || {
            self.sandbox
                .read(self.sandbox.out(&format!("{worker}.log")))
                .contains(text)
        });
    }

    /// The remote runs `script` before each push that deletes a ref, and refuses it if that fails.
    pub fn on_deletion(&self, script: &str) {
        let hook = format!("grep -q ' 00* refs/' || exit 0; {script}");
        self.sandbox
            .executable(&self.sandbox.out("origin.git/hooks/pre-receive"), &hook);
    }

    pub fn refs_on_the_remote(&self) -> String {
        self.sandbox
            .sh("git -C $OUT/origin.git for-each-ref --format='%(refname)' refs/loopcraft/")
    }

    /// Lines in a file of `$OUT`.
    pub fn lines(&self, name: &str) -> Vec<String> {
        std::fs::read_to_string(self.sandbox.out(name))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// The arguments that run `item` for each of `each` on the fleet.
    pub fn flow(&self, item: &str, each: &str) -> Vec<String> {
        self.sandbox.write(self.sandbox.out("item.yaml"), item);
        let flow = self.sandbox.flow_file(&format!(
            "outputs: {{items: '{{{{ states.all.data.items }}}}'}}\nstates: [{{name: all, call: ./item.yaml, each: [{each}], parallel: 4}}]"
        ));
        ["run", &flow, "--json", "--temporal", &self.address]
            .map(str::to_owned)
            .into()
    }
}

pub fn words(arguments: &[String]) -> Vec<&str> {
    arguments.iter().map(String::as_str).collect()
}
